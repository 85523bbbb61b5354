"""How long the command line keeps a person waiting."""

import time

from benchmarks.support.table import Row, figure
from benchmarks.support.venue import serving
from tests.support.server import Client, cornhill


def measure(run):
    serves, tokens = [], []
    for number in range(run.sized(5, 1)):
        began = time.perf_counter()
        with serving(run.folder / str(number)) as server:
            server.public.get("/v1/health").ok()
            ready = time.perf_counter()
            token = cornhill("token", "ana", "--data", server.data, check=True).stdout.strip()
            tokens.append(time.perf_counter() - ready)
            serves.append(ready - began)
            Client(server, token).get("/v1/account").ok()
    yield Row("Start-up: cornhill token", figure(tokens, "s"))
    yield Row("Start-up: cornhill serve, empty, to ready", figure(serves, "s"))
