"""Replay from Python: files as people save them, a stream of any length, and pacing."""

import asyncio
import gzip
import json
import threading
import tracemalloc
from decimal import Decimal

import pytest

from cornhill.feeds.replay import LastQuote, play, replay, summarise
from cornhill.model.errors import CornhillError
from cornhill.model.sources import AdapterName
from tests.support import websocket_venues as venues

MESSAGES = [
    json.dumps(venues.coinbase_snapshot("A-B", "99x1", "101x1")),
    json.dumps(venues.coinbase_change("A-B", "sell", "101", "0")),
    json.dumps(venues.coinbase_match("A-B", 1)),
]
LOG = "".join(f"{100 + 10 * index}.5: {message}\n" for index, message in enumerate(MESSAGES))


@pytest.fixture
def save(tmp_path):
    def write(content, name="log"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def long_log(count):
    changes = (venues.coinbase_change("A-B", "buy", "99", str(n + 2)) for n in range(count))
    return LOG + "".join(f"200: {json.dumps(change)}\n" for change in changes)


@pytest.mark.parametrize(
    "content",
    [
        LOG,
        LOG.rstrip(),
        "\ufeff" + LOG.replace("\n", "\r\n"),
        "\n" + LOG.replace("\n", " \n\n"),
        'wss://venue <-> 99\nwss://venue <- 99: {"type":"subscribe"}\n# a note\n' + LOG,
        LOG.replace(".5: ", "\t"),
        "\n".join(MESSAGES),
        f"[{','.join(MESSAGES)}]",
        json.dumps([json.loads(message) for message in MESSAGES], indent=2),
        gzip.compress(LOG[:50].encode()) + gzip.compress(LOG[50:].encode()),
    ],
    ids=range(10),
)
def test_a_log_reads_the_same_however_it_was_saved(save, content):
    summary = summarise(save(content), "coinbase")
    assert summary.quotes == {"A-B": LastQuote(Decimal(99), Decimal(1), None, None)}
    assert (summary.messages, summary.trades, summary.reasons) == (3, 1, {})


def test_a_log_that_is_cut_anywhere_within_a_line_is_refused(save):
    start = LOG.index("\n") + 1
    for end in range(start + 1, LOG.index("\n", start)):
        with pytest.raises(CornhillError, match="cut short in line 2"):
            summarise(save(LOG[:end]), "coinbase")


def test_a_log_that_starts_after_the_snapshot_has_a_gap_and_no_quote(save):
    summary = summarise(save(MESSAGES[1]), "coinbase")
    assert (summary.quotes, summary.gaps) == ({}, 1)


def test_an_unreadable_change_of_some_coinbase_book_withdraws_them_all(save):
    summary = summarise(save(LOG + '{"type":"l2update","prod\n'), "coinbase")
    assert (summary.quotes, summary.gaps, summary.unreadable) == ({}, 1, 1)


def test_a_kraken_book_is_kept_to_the_depth_that_was_subscribed(save):
    bids = " ".join(f"{price}x1" for price in range(20, 10, -1))
    lines = [
        json.dumps({"method": "subscribe", "result": {"symbol": "A/B", "depth": 25}}),
        venues.kraken_v2("A/B", bids),
        venues.kraken_v2("A/B", "21x1", checksum=venues.kraken_checksum(f"21x1 {bids}", "")),
        venues.kraken_v2("A/B", "21x0", checksum=venues.kraken_checksum(bids, "")),
    ]
    assert summarise(save("\n".join(lines)), "kraken").quotes["A/B"].bid == 20


def test_a_long_file_takes_no_more_memory_than_its_books_and_tells_its_progress(save):
    file, done = save(long_log(20_000)), []
    summarise(save(LOG, "short"), "coinbase")  # which imports the adapter
    tracemalloc.start()
    summary = summarise(file, "coinbase", progress=done.append)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (summary.messages, done[-1]) == (20_003, file.stat().st_size)
    assert peak < done[-1] / 4
    assert done[0] < done[-1] / 4


@pytest.mark.parametrize("adapter", AdapterName)
@pytest.mark.parametrize("sender", ["binance", "coinbase", "kraken"])
def test_only_the_adapter_of_its_venue_accepts_a_log(save, sender, adapter):
    message = {
        "binance": '{"u":1,"s":"AB","b":"99","B":"1","a":"101","A":"1"}',
        "coinbase": json.dumps(venues.coinbase_snapshot("AB", "99x1", "101x1")),
        "kraken": venues.kraken_v2("AB", "99x1", "101x1"),
    }[sender]
    if adapter == sender:
        assert summarise(save(message), adapter).quotes == {"AB": LastQuote(99, 1, 101, 1)}
    else:
        with pytest.raises(CornhillError, match="adapter"):
            summarise(save(message), adapter)


def test_a_fault_in_a_sink_is_not_taken_for_a_bad_message(save):
    class Faulty(venues.Notes):
        def quote(self, quote):
            raise ValueError("mine")

    with pytest.raises(ValueError, match="mine"):
        replay(save(LOG), "coinbase", Faulty())


def test_an_unknown_adapter_is_refused_with_the_known_ones(save):
    with pytest.raises(CornhillError, match=r"no adapter gdax: .*coinbase"):
        summarise(save(LOG), "gdax")


class SkippingLoop(asyncio.SelectorEventLoop):
    """Its clock stands still, but jumps over any sleep."""

    now = 0.0

    def time(self):
        return self.now

    def call_at(self, when, callback, *args, **options):
        self.now = when
        return super().call_at(when, callback, *args, **options)


def test_a_recording_is_played_on_the_loop_at_the_chosen_speed(save):
    class Timed(venues.Notes):
        def heard(self, messages, received_ns):
            super().heard(messages, asyncio.get_running_loop().time())

    played, replayed, file = Timed(), venues.Notes(), save(long_log(2000))
    with asyncio.Runner(loop_factory=SkippingLoop) as runner:
        runner.run(play(file, "coinbase", played, speed=4))
    replay(file, "coinbase", replayed)
    assert played.received_ns == [0, 2.5, 5] + [24.875] * 2000
    assert played.lines == replayed.lines


def test_playing_gives_what_it_could_read_and_then_fails_as_a_replay_would(save):
    notes = venues.Notes()
    with pytest.raises(CornhillError, match="cut short"):
        asyncio.run(play(save(LOG[:-5]), "coinbase", notes, speed=1e9))
    assert notes.messages == 2


def test_cancelling_a_play_ends_its_thread(save):
    async def cancel_after_the_first_message(notes):
        playing = asyncio.create_task(play(save(long_log(5000)), "coinbase", notes, speed=1e-3))
        while not notes.messages:  # noqa: ASYNC110
            await asyncio.sleep(0.002)
        playing.cancel()
        await asyncio.wait([playing])

    before = set(threading.enumerate())
    asyncio.run(cancel_after_the_first_message(notes := venues.Notes()))
    assert (notes.messages, set(threading.enumerate()) - before) == (1, set())
