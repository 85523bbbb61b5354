"""Real nodes on one journal, and clients that know no more of them than any client could."""

import http.client
import os
import secrets
import socket
import threading
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import NamedTuple
from urllib.parse import urlsplit

from tests.support.databases import Cable
from tests.support.listeners import Listener
from tests.support.rigs import PATIENCE_SECONDS, wait_until
from tests.support.server import CORNHILL, VENUE, Client, Server
from tests.support.services import HOST, PASSWORD


@contextmanager
def running_nodes(folder, databases, count, venue=VENUE, flags=(), has_cables=False):
    """On a new database of the first server's. The others are its standbys."""
    folder.mkdir(exist_ok=True)
    key_file = folder / "master.key"
    key_file.write_bytes(secrets.token_bytes(32))
    where = databases[0].new_database(), [each.port for each in databases], has_cables, key_file
    with ExitStack() as stack:
        nodes = [Node(folder / f"node{n}", venue, flags, *where) for n in range(count)]
        for node in nodes:
            stack.callback(node.close)
            node.launch()
        for node in nodes:
            node.start()
            (node.directory / "master.key").symlink_to(key_file)  # for `token`, in this process
        yield nodes


class Node(Server):
    """With cables, its way to each database can be cut, or made to lose a reply."""

    def __init__(self, folder, venue, flags, database, ports, has_cables, key_file):
        folder.mkdir()
        self.cables = [Cable(port) for port in ports if has_cables]
        ports = [cable.port for cable in self.cables] or ports
        hosts = ",".join(f"{HOST}:{port}" for port in ports)
        self.variables = {
            "CORNHILL_JOURNAL_URL": f"postgresql://cornhill:{PASSWORD}@{hosts}/{database}",
            "CORNHILL_MASTER_KEY_FILE": str(key_file),
        }
        settings = [f"{name}={value}" for name, value in self.variables.items()]
        super().__init__(folder, venue, ["env", *settings, *CORNHILL], flags)

    def launch(self):
        """Not if it runs already, so that several can start at once."""
        if self.process is None or self.process.poll() is not None:
            super().launch()

    @property
    def environment(self):
        return os.environ | self.variables

    def is_leader(self):
        return self._passes("/v1/health/leader")

    def is_ready(self):
        return self._passes("/v1/health/ready")

    @contextmanager
    def cut_off(self):
        for cable in self.cables:
            cable.is_whole.clear()
        try:
            yield
        finally:
            for cable in self.cables:
                cable.is_whole.set()

    def close(self):
        self.kill()
        for cable in self.cables:
            cable.close()

    def _passes(self, path):
        with suppress(OSError), closing(http.client.HTTPConnection(HOST, self.port, 1)) as probe:
            probe.request("GET", path)
            return probe.getresponse().status == 200
        return False


class Cluster(Server):
    """It stands where a `Server` would. Its clients try each node, and follow redirects."""

    def __init__(self, nodes):
        vars(self).update(vars(nodes[0]))
        self.nodes = nodes
        for node in nodes:
            node._transfers = self._transfers
        self.port = self.leader().port
        self.answers = []
        """Every new order that was confirmed to one of its clients."""

    @property
    def ops(self):
        return RoamingClient(super().ops)

    def trader(self, *args, **options):
        return RoamingClient(super().trader(*args, **options))

    def leader(self, but=None):
        others = [node for node in self.nodes if node is not but]
        return wait_until(lambda: next(filter(Node.is_leader, others), None))

    def follower(self):
        leader = self.leader()
        return wait_until(
            lambda: next((n for n in self.nodes if n is not leader and n.is_ready()), None)
        )

    def hand_over(self):
        """Returns the new leader."""
        follower = self.follower()
        asking = partial(self.ops.post, "/v1/admin/handover", {"to": follower.url})
        assert wait_until(lambda: asking().body.get("leader")) == follower.url
        self.port = wait_until(lambda: follower.is_leader() and follower.port)
        return follower

    def settle(self):
        """Until every node is ready, and history answers."""
        for node in self.nodes:
            wait_until(node.is_ready)
        self.port = self.leader().port
        wait_until(lambda: self.public.get("/v1/markets/BTC-USD/trades").status == 200)


class Answer(NamedTuple):
    """On the monotonic clock: when the attempt that got it was sent, and when it came."""

    sent_at: float
    came_at: float
    port: int
    order: dict


class RoamingClient(Client):
    """It repeats a request only if that surely did nothing."""

    def __init__(self, client):
        vars(self).update(vars(client))
        self._names = set()
        self.go_to(self.server)

    def go_to(self, node):
        self._at = _Place(node.port)

    def request(self, method, path, body=None, headers=None):
        name = (body or {}).get("client_order_id")
        is_new = name is not None and name not in self._names
        self._names.add(name)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            assert time.monotonic() < deadline, "no node took the request"
            sent_at, client = time.monotonic(), Client(self._at)
            try:
                reply = client.request(method, path, body, self.headers)
            except ConnectionRefusedError:
                self._move()
                continue
            except OSError as error:
                self._move()
                raise ConnectionError from error
            if reply.status == 307:
                self._at = _Place(urlsplit(reply.headers["Location"]).port)
            elif reply.status == 503 and reply.body["code"] != "OutcomeUnknown":
                self._move()
            else:
                if reply.status == 200 and is_new:
                    answer = Answer(sent_at, time.monotonic(), self._at.port, reply.body["order"])
                    self.server.answers.append(answer)
                return reply

    def _move(self):
        ports = [node.port for node in self.server.nodes]
        at = ports.index(self._at.port) if self._at.port in ports else 0
        self._at = _Place(ports[(at + 1) % len(ports)])
        time.sleep(0.02)


class _Place(NamedTuple):
    port: int

    def connect(self):
        return socket.create_connection((HOST, self.port), timeout=PATIENCE_SECONDS)


class Balancer(Listener):
    """One address for a cluster: each new connection goes to the node that passes the check."""

    def __init__(self, cluster):
        self._cluster = cluster
        super().__init__(self._carry)
        self.url = f"http://{HOST}:{self.port}"

    def _carry(self, client):
        with socket.create_connection((HOST, self._cluster.leader().port)) as node:
            threading.Thread(target=_pour, args=[client, node], daemon=True).start()
            _pour(node, client)


def _pour(source, target):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)
