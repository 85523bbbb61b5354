"""Real PostgreSQL and Valkey servers on loopback, and a proxy that loses a reply."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
from valkey import Valkey

from tests.support.listeners import HOST, Listener
from tests.support.programs import installed

PASSWORD = "correct-horse"


class _Service:
    """Keeps its port and its files through restarts."""

    spec = None
    user = None
    stop_signal = signal.SIGTERM

    @classmethod
    @contextmanager
    def running(cls, *args):
        with tempfile.TemporaryDirectory(prefix="cornhill-") as folder:
            if cls.user is not None:
                shutil.chown(folder, cls.user)
            service = cls(Path(folder), *args)
            try:
                service.start()
                yield service
            finally:
                service.stop()

    def __init__(self, folder):
        self.folder = folder
        self.bin = installed(self.spec)
        self.process = None
        with socket.create_server((HOST, 0)) as free:
            self.port = free.getsockname()[1]

    def start(self):
        log = self.folder / "log"
        with log.open("w") as file:
            self.process = subprocess.Popen(
                self.command(), stdout=file, stderr=file, user=self.user, cwd=self.folder
            )
        while "ready to accept connections" not in log.read_text().lower():
            assert self.process.poll() is None, log.read_text()
            time.sleep(0.01)

    def stop(self):
        """As in a crash."""
        if self.process is not None:
            self.process.send_signal(self.stop_signal)
            self.process.wait()

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()


class Postgres(_Service):
    """`admin` is a superuser, and `cornhill` a plain role that owns each new database."""

    user = "nobody" if os.getuid() == 0 else None
    stop_signal = signal.SIGQUIT

    def __init__(self, folder, version=18):
        self.spec = f"postgresql={version}"
        super().__init__(folder)
        self._numbers = itertools.count()
        options = ["--username=admin", "--auth=trust", "--encoding=UTF8", "--no-locale", "-N"]
        self._run("initdb", *options, "data")

    def command(self):
        settings = [f"--listen_addresses={HOST}", f"--port={self.port}", "--fsync=off"]
        return [self.bin / "postgres", "-D", "data", "--unix_socket_directories=", *settings]

    def url(self, database, role="cornhill", port=None):
        return f"postgresql://{role}:{PASSWORD}@{HOST}:{port or self.port}/{database}"

    def new_database(self, options=""):
        number = next(self._numbers)
        if number == 0:
            self.as_admin("CREATE ROLE cornhill LOGIN")
        self.as_admin(f"CREATE DATABASE test{number} OWNER cornhill {options}")
        return f"test{number}"

    def as_admin(self, statement, database="postgres"):
        with psycopg.connect(self.url(database, "admin"), autocommit=True) as connection:
            result = connection.execute(statement)
            return result.description and result.fetchall()

    def dump(self, database):
        return self._run("pg_dump", "--clean", "--if-exists", self.url(database, "admin"))

    def restore(self, database, dump):
        """In place, which leaves every connection open."""
        options = ["--single-transaction", "--set=ON_ERROR_STOP=1", "--file=-"]
        self._run("psql", *options, self.url(database, "admin"), input=dump)

    def _run(self, program, *arguments, input=None):
        command = [self.bin / program, *arguments]
        return subprocess.check_output(command, input=input, user=self.user, cwd=self.folder)


class Bus(_Service):
    """Valkey. It comes back from a stop with what `client.save()` last wrote."""

    spec = "valkey-server"
    stop_signal = signal.SIGKILL

    def __init__(self, folder, *options):
        """An option may say `{port}`."""
        super().__init__(folder)
        self.options = [str(option).format(port=self.port) for option in options]
        self.url = f"valkey://{HOST}:{self.port}"

    def command(self):
        address = ["--bind", HOST, "--port", str(self.port)]
        return [self.bin / "valkey-server", *address, "--save", "", *self.options]

    @property
    def client(self):
        return Valkey(HOST, self.port, decode_responses=True)


class LossyProxy(Listener):
    """Passes bytes on. After `lose_reply`, it hangs up once instead of passing a reply back."""

    def __init__(self, target_port):
        self.lost = 0
        self._target_port = target_port
        self._words = []
        super().__init__(self._carry)

    def lose_reply(self, *words):
        """The reply to the request with the last of these words, which come in this order."""
        self._words = words

    def _carry(self, client):
        with socket.create_connection((HOST, self._target_port)) as server:
            doomed = threading.Event()
            threading.Thread(target=self._ask, args=[client, server, doomed], daemon=True).start()
            with suppress(OSError):  # a reset is passed on too
                while (reply := server.recv(1 << 16)) and not doomed.is_set():
                    client.sendall(reply)
            self.lost += doomed.is_set()
            client.shutdown(socket.SHUT_RDWR)

    def _ask(self, client, server, doomed):
        seen = 0
        with suppress(OSError):
            while request := client.recv(1 << 16):
                words = self._words
                if seen < len(words) and words[seen] in request:
                    seen += 1
                    if seen == len(words):
                        self._words = []
                        doomed.set()
                server.sendall(request)
            server.shutdown(socket.SHUT_WR)
