"""What `serve` and `verify` say of a damaged directory, and that a refusal changes no file."""

import random
import re
import shutil

import pytest

from cornhill.journal.reader import read_frames
from tests.support.base_checks import base_checks
from tests.support.load import Load
from tests.support.rigs import files, wait_until, workers
from tests.support.samples import sized
from tests.support.server import Server, cornhill

FIRST, SECOND, MARK = "00000001.journal", "00000002.journal", "journal.mark"


@pytest.fixture(scope="module")
def crashed(tmp_path_factory):
    """A killed server's two segments, with its load."""
    server = Server(tmp_path_factory.mktemp("crashed"))
    try:
        load = Load(server.start())
        load.run(50)
        unfunded = {"symbol": "BTC-USD", "side": "buy", "price": "1", "quantity": "1"}
        while not (server.directory / SECOND).exists():
            server.trader("eve").post("/v1/orders/batch", {"orders": [unfunded] * 1000}).ok()
        load.run(50)
    finally:
        server.kill()
    wait_until(lambda: not workers(server))
    shutil.copytree(server.data, server.data.with_name("original"))
    return load


@pytest.fixture
def server(crashed):
    server = crashed.server
    shutil.rmtree(server.data)
    shutil.copytree(server.data.with_name("original"), server.data)
    yield server
    server.kill()
    wait_until(lambda: not workers(server))


def refusal(server, command):
    """The one line that a command fails with, having checked that it changed no file."""
    before = files(server.directory)
    arguments = [server.file, "--port", 0] if command == "serve" else []
    done = cornhill(command, *arguments, "--data", server.data, timeout=60)
    assert (done.returncode, done.stdout) == (1, "")
    assert files(server.directory) == before
    [line] = done.stderr.splitlines()
    return line


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def frame_bounds(server, index):
    """The file, start and end of a frame."""
    frame = list(read_frames(server.directory))[index]
    start = int(frame.where.rpartition(" ")[2])
    return server.directory / f"{frame.end.segment:08}.journal", start, frame.end.offset


@pytest.mark.parametrize("seed", range(sized(1, 10)))
def test_a_torn_last_write_is_cut_and_reported_once(server, crashed, seed):
    chance = random.Random(seed)
    path, start, end = frame_bounds(server, -1)
    half_a_frame = path.read_bytes()[start : chance.randrange(start + 1, end - 1)]
    overwrite(path, end, chance.randbytes(100) if seed % 2 else half_a_frame)
    assert re.search(f"{SECOND} .* at byte {end},", refusal(server, "verify"))

    server.start()
    assert f"{path} at byte {end}," in server.log.read_text()
    transfer = {"id": "late", "account": "7", "asset": "ETH", "amount": "1"}
    server.ops.post("/v1/admin/transfers", transfer).ok()
    server.kill()
    server.start()
    assert "Cut" not in server.log.read_text()
    assert server.ops.get("/v1/admin/balances/7").ok()["balances"]["ETH"]["total"] == "1"
    server.ops.post("/v1/admin/transfers", transfer | {"id": "back", "amount": "-1"}).ok()
    base_checks(crashed)
    assert cornhill("verify", "--data", server.data).returncode == 0


@pytest.mark.parametrize("index", [-1, *range(3, sized(4, 14))])
def test_a_flipped_bit_in_a_confirmed_frame_is_named_by_file_and_offset(server, index):
    path, start, end = frame_bounds(server, index)
    offset = random.Random(index).randrange(start, end)
    overwrite(path, offset, bytes([path.read_bytes()[offset] ^ 1 << offset % 8]))
    for command in ("serve", "verify"):
        assert f"{path} is damaged at byte {start}:" in refusal(server, command)


def swap(directory):
    for source, target in [(FIRST, "spare"), (SECOND, FIRST), ("spare", SECOND)]:
        (directory / source).rename(directory / target)


def truncate(directory):
    (directory / SECOND).write_bytes((directory / SECOND).read_bytes()[:1000])


@pytest.mark.parametrize(
    ("mishap", "named"),
    [
        pytest.param(lambda d: (d / FIRST).unlink(), f"{FIRST} is missing", id="first deleted"),
        pytest.param(lambda d: (d / SECOND).unlink(), f"{SECOND} is missing", id="last deleted"),
        pytest.param(lambda d: (d / MARK).unlink(), f"{MARK} is missing", id="mark deleted"),
        pytest.param(swap, f"{FIRST} is damaged at byte 0", id="swapped"),
        pytest.param(truncate, f"{SECOND} is damaged at byte", id="truncated"),
    ],
)
def test_a_shorter_exchange_never_opens(server, mishap, named):
    mishap(server.directory)
    for command in ("serve", "verify"):
        assert named in refusal(server, command)


def test_a_directory_that_lost_its_whole_journal_does_not_start_afresh(server):
    for name in (FIRST, SECOND, MARK):
        (server.directory / name).unlink()
    assert "has a store but no journal" in refusal(server, "serve")


def test_beside_a_running_server_a_second_is_refused_and_verify_passes(serve):
    server = serve()
    load = Load(server)
    with load.running():
        server.ops.post("/v1/admin/snapshot").ok()
        verified = cornhill("verify", "--data", server.data)
    assert verified.returncode == 0, verified.stderr
    assert re.fullmatch(r"test: (\d+) commands are whole .*; \1 replay\n", verified.stdout)

    before = base_checks(load)
    assert "in use by another process" in refusal(server, "serve")
    assert base_checks(load) == before
