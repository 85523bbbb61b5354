"""A TCP server on loopback that gives each connection a thread."""

import socket
import threading
from contextlib import suppress

HOST = "127.0.0.1"


class Listener:
    def __init__(self, talk):
        """`talk` is given each connection, which ends when it returns or meets an `OSError`."""
        self._talk = talk
        self._socket = socket.create_server((HOST, 0))
        self.port = self._socket.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                connection, _ = self._socket.accept()
                threading.Thread(target=self._serve, args=[connection], daemon=True).start()

    def _serve(self, connection):
        with connection, suppress(OSError):
            self._talk(connection)
