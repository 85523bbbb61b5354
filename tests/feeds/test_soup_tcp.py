import asyncio
import ssl

import pytest

from cornhill.feeds.adapters import soup_client, soup_tcp
from cornhill.model.errors import CornhillError
from cornhill.wire import soupbintcp as soup
from tests.support.certificates import Authority
from tests.support.itch_days import Tape, day, last_quotes, slow_quotes
from tests.support.nasdaq import feed, following, glimpse, sequenced, soup_server
from tests.support.pcaps import pcap, replayed, tcp

DAY = list(day(4, 1500))
QUOTES = slow_quotes(DAY)
HEARTBEAT = soup.packet(soup.SERVER_HEARTBEAT)


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(soup_tcp, "FIRST_PAUSE_SECONDS", 0.001)


def serving(end, *after, back=0):
    """Sends the day up to `end`, from `back` messages before the one asked for."""

    def script(first):
        data = sequenced(DAY[first - back - 1 : end])
        return [soup.packet(ord("+"), b"hi"), soup.accepted("DAY", first - back), data, *after]

    return script


def idle(first):
    return [soup.accepted("DAY", first), HEARTBEAT, None]


def follow(*scripts, done=lambda tape, said: False, tls=None):
    """Returns the tape, what the client said, and why the feed failed, if it did."""
    tape = Tape()

    async def run():
        async with (
            soup_server(*scripts, ssl=tls) as (leg, said),
            following(feed("soup_tcp", leg, user="ana"), tape, "secret") as until,
        ):
            try:
                await until(lambda: done(tape, said))
            except CornhillError as error:
                return tape, said, str(error)
        return tape, said, None

    return asyncio.run(run())


def test_a_broken_connection_resumes_at_the_next_message_with_no_loss_or_repeat():
    cut = sequenced(DAY[400:401])[:9]
    end = soup.packet(soup.END_OF_SESSION)
    scripts = idle, serving(400, cut, None), serving(900, None, back=50), serving(1500, end)
    tape, said, failure = follow(*scripts)
    assert said[0][:49] == b"\x00\x2fLana   secret    " + b"1".rjust(30)
    assert [soup.read_position(bytes(s[:49])) for s in said[1:]] == [
        ("DAY", n) for n in (1, 401, 901)
    ]
    assert (tape.messages, tape.quotes, tape.gaps) == (1500, QUOTES, [])
    assert tape.statuses == [(None, "closed")]
    assert failure.endswith("ended the session")


def test_the_past_is_not_quoted_even_if_no_heartbeat_marks_its_end():
    tape, _, _ = follow(serving(1500), done=lambda tape, _: tape.quotes)
    assert (sorted(tape.quotes), tape.trades) == (sorted(last_quotes(QUOTES).values()), [])


def test_the_client_sends_heartbeats(monkeypatch):
    monkeypatch.setattr(soup_client, "HEARTBEAT_SECONDS", 0.01)
    _, said, _ = follow(serving(1), done=lambda _, said: said and len(said[0]) >= 58)
    assert said[0][49:58] == b"\x00\x01R" * 3


def test_a_server_that_cannot_resume_leaves_a_gap_and_no_quote():
    tape, _, failure = follow(serving(400, HEARTBEAT, None), serving(1500, back=-10))
    assert failure.startswith("messages 401 to 410 are lost")
    assert (tape.messages, tape.current, len(tape.gaps)) == (400, {}, 1)


@pytest.mark.parametrize(
    ("scripts", "cause"),
    [
        ([lambda _: [soup.packet(soup.REJECTED, b"A")]], "check the feed's user and secret"),
        ([lambda _: [b"HTTP/1.1 400 Bad Request"]], "not SoupBinTCP"),
        ([serving(10, None)], "closed the connection"),
        ([idle] + [lambda _: [soup.accepted("NEXT", 1)]] * 9, "another session"),
    ],
)
def test_a_feed_that_cannot_go_on_says_why(scripts, cause):
    assert cause in follow(*scripts)[2]


def test_a_silent_server_is_given_up(monkeypatch):
    monkeypatch.setattr(soup_client, "SILENCE_SECONDS", 0.05)
    assert "silent for 0.05 s" in follow(lambda _: [])[2]


def test_a_tls_server_must_be_one_that_the_system_trusts(tmp_path, monkeypatch):
    authority, context = Authority(tmp_path), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*authority.server)
    assert "certificate verify failed" in follow(serving(1500), tls=context)[2]
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.certificate))
    tape, _, _ = follow(serving(1500, HEARTBEAT), done=lambda tape, _: tape.quotes, tls=context)
    assert tape.current == last_quotes(QUOTES)


def test_after_a_snapshot_either_leg_brings_the_rest_once():
    tape = Tape()

    async def run():
        async with (
            soup_server(glimpse(DAY[:1000])) as (snapshots, _),
            soup_server(serving(1200, None)) as (a, said),
            soup_server(serving(1500, HEARTBEAT)) as (b, _),
            following(feed("soup_tcp", a, leg_b=b, snapshots=snapshots), tape) as until,
        ):
            await until(lambda: tape.quotes and len(said) > soup_tcp.RESUME_ATTEMPTS)
        return soup.read_position(bytes(said[0][:49]))

    assert asyncio.run(run()) == ("", 1001)
    assert (tape.current, tape.messages) == (last_quotes(QUOTES), 1500 + 1)


def test_a_capture_is_followed_across_a_reconnection():
    first = soup.accepted("DAY", 1) + sequenced(DAY[:800])
    second = soup.accepted("DAY", 751) + sequenced(DAY[750:])
    frames = [
        tcp(at, data[at : at + 1000], port)
        for port, data in enumerate([first[:-5], b"SSH-2.0", second])
        for at in range(0, len(data), 1000)
    ]
    tape = replayed("soup_tcp", pcap(frames), Tape())
    assert (tape.messages, tape.quotes, tape.gaps) == (1500, QUOTES, [])


def test_a_capture_that_missed_a_segment_has_a_gap():
    frames = [tcp(0, sequenced(DAY[:10])), tcp(9000, sequenced(DAY[500:510]))]
    tape = replayed("soup_tcp", pcap(frames), Tape())
    assert (tape.messages, tape.gaps) == (10, ["the capture missed part of a TCP stream"])
