"""PostgreSQL as a journal needs it: durable, with a synchronous standby, behind a cable to cut."""

import subprocess
import threading
from contextlib import contextmanager

from tests.support.rigs import wait_until
from tests.support.services import HOST, LossyProxy, Postgres, _Service


class Primary(Postgres):
    def command(self):
        return [each for each in super().command() if each != "--fsync=off"]

    def start(self):
        """Syncs begin only once it is up, or it would first sync each of its thousand files."""
        with (self.folder / "data/postgresql.auto.conf").open("a") as settings:
            settings.write("fsync = off\n")
        with (self.folder / "log").open("w") as log:
            options = {"stderr": log, "user": self.user, "cwd": self.folder}
            self.process = subprocess.Popen(self.command(), **options)
        wait_until(lambda: "ready to accept" in (self.folder / "log").read_text())
        self.set("fsync", "on")

    def empty(self, database):
        """Far quicker than a new one."""
        self.as_admin("DROP OWNED BY cornhill", database)
        self.as_admin(f"ALTER DATABASE {database} RESET ALL")

    @contextmanager
    def with_standby(self):
        """While the block lasts, every commit waits for it."""
        self.set("fsync", "off")  # for the checkpoint that the copy begins with
        with Standby.running(self) as standby:
            self.set("fsync", "on")
            self.set("synchronous_standby_names", "*")
            try:
                syncing = "SELECT sync_state FROM pg_stat_replication"
                wait_until(lambda: self.as_admin(syncing) == [("sync",)])
                yield standby
            finally:
                if self.process.poll() is None:
                    self.set("synchronous_standby_names", "")

    def set(self, name, value):
        self.as_admin(f"ALTER SYSTEM SET {name} = '{value}'")
        self.as_admin("SELECT pg_reload_conf()")
        wait_until(lambda: self.as_admin(f"SHOW {name}") == [(value,)])

    def waiting_for_standby(self):
        """The ids of the backends whose commit does."""
        found = self.as_admin("SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
        return [pid for (pid,) in found]


class Standby(Primary):
    def __init__(self, folder, primary):
        self.spec = primary.spec
        _Service.__init__(self, folder)
        source = f"--dbname=host={HOST} port={primary.port} user=admin"
        self._run("pg_basebackup", source, "-D", "data", "-R", "--checkpoint=fast", "--no-sync")

    def promote(self):
        assert self.as_admin("SELECT pg_promote()") == [(True,)]


class Cable(LossyProxy):
    """A proxy that can also go silent, as a network does: no byte passes, and no side is told."""

    def __init__(self, target_port):
        self.is_whole = threading.Event()
        self.is_whole.set()
        super().__init__(target_port)

    def _ask(self, client, server, doomed):
        super()._ask(_Held(client, self.is_whole), server, doomed)


class _Held:
    def __init__(self, socket, is_whole):
        self._socket, self._is_whole = socket, is_whole

    def recv(self, size):
        data = self._socket.recv(size)
        self._is_whole.wait()
        return data
