"""Each relay against a real receiver, one delivery at a time."""

import json
from contextlib import contextmanager
from pathlib import Path
from ssl import SSLCertVerificationError, SSLError

import msgspec
import pytest
from valkey import AuthenticationError, ConnectionError, ResponseError

from cornhill.model.errors import CornhillError
from cornhill.store.deliveries import mark_for_replay
from cornhill.store.queries import AuditOf, DeadLettersOf, EventsAfter, Receiver, Replay
from cornhill.store.rebuild import rebuild
from cornhill.venue import receivers, relay_worker
from cornhill.venue.history import History
from cornhill.venue.relay_worker import Courier
from cornhill.venue.relays import Delivered, Endpoint
from tests.support import services
from tests.support.receivers import audit_sink, self_signed
from tests.support.services import HOST, PASSWORD, LossyProxy
from tests.support.store import Trading, catch_up, connected, read_all

BUS, AUDIT = Receiver


@pytest.fixture
def settings(monkeypatch):
    monkeypatch.setattr(relay_worker, "REFUSAL_PAUSES_SECONDS", (0, 0, 0))

    def change(**values):
        for name, value in values.items():
            monkeypatch.setenv(f"CORNHILL_{name.upper()}", str(value))

    return change


def deliver(trading, receiver):
    """Be a new worker until nothing is left. Returns its last report."""
    trading.commit()
    catch_up(trading.directory)
    target = {BUS: receivers.Bus, AUDIT: receivers.AuditEndpoint}[receiver]
    with connected(trading.directory) as connection:
        courier = Courier(connection, receiver, target(Endpoint.of(receiver), trading.directory))
        has_more = True
        while has_more:
            report, has_more = courier.deliver()
    return report


def replay(trading, receiver, item_id=None):
    with connected(trading.directory) as connection, connection.begin():
        return mark_for_replay(connection, Replay(receiver, item_id))


def key(trading):
    return f"cornhill:{trading.directory.name}:events"


def stream(bus, trading):
    return [fields for _, fields in bus.client.xrange(key(trading))]


def outbox(trading):
    events = read_all(trading.directory, EventsAfter(limit=1_000))
    return [{"id": e.id, "name": e.name, "data": str(e.data, "utf-8")} for e in events]


def audit(trading):
    return json.loads(msgspec.json.encode(read_all(trading.directory, AuditOf())))


def test_a_rebuild_sends_nothing_again_and_keeps_dead_letters(database, trading, bus, settings):
    trading.churn(600)
    with audit_sink() as sink:
        settings(bus_url=bus.url, audit_url=sink.url)
        sink.status_of = lambda items: 422 if "3" in [item["id"] for item in items] else 200
        for _ in range(2):
            assert deliver(trading, BUS) == Delivered(trading.sequence, 0)
            assert deliver(trading, AUDIT) == Delivered(trading.sequence, 1)
            trading.journal.close()
            rebuild(trading.directory, print)
            sink.status_of = lambda items: 200
    assert sink.items == [entry for entry in audit(trading) if entry["id"] != "3"]
    assert bus.client.xrange(key(trading)) == [(event["id"], event) for event in outbox(trading)]
    assert len(outbox(trading)) > 1_000


def test_what_the_endpoint_keeps_refusing_is_a_dead_letter_until_replayed(
    database, trading, settings
):
    with audit_sink() as sink:
        settings(audit_url=sink.url)
        sink.status_of = lambda items: 400 if {"2", "9"} & {item["id"] for item in items} else 200
        deliver(trading, AUDIT)
        assert replay(trading, AUDIT) == 2
        deliver(trading, AUDIT)
        letters = read_all(trading.directory, DeadLettersOf(AUDIT, limit=1))
        assert [(each.id, each.reason, each.replaying) for each in letters] == [
            ("2", "HTTP 400", False),
            ("9", "HTTP 400", False),
        ]

        sink.status_of = lambda items: 200
        assert (replay(trading, BUS), replay(trading, AUDIT, "9")) == (0, 1)
        assert deliver(trading, AUDIT).dead_letters == 1
    entries = audit(trading)
    assert sink.items == [*entries[:1], *entries[2:8], *entries[9:], entries[8]]


@pytest.mark.parametrize("status", [307, 401, 404, 429, 503])
def test_an_endpoint_that_is_not_working_costs_no_entry(tmp_path, settings, status):
    trading = Trading(tmp_path)
    with audit_sink() as sink:
        settings(audit_url=sink.url)
        sink.status_of = lambda items: status
        with pytest.raises(CornhillError, match=f"answered {status}"):
            deliver(trading, AUDIT)
        sink.status_of = lambda items: 200
        assert deliver(trading, AUDIT).dead_letters == 0
    assert sink.items == audit(trading)


@contextmanager
def losing_a_reply(bus, settings):
    proxy = LossyProxy(bus.port)
    settings(bus_url=f"valkey://{HOST}:{proxy.port}")
    proxy.lose_reply(b"XADD")
    with pytest.raises(ConnectionError):
        yield
    settings(bus_url=bus.url)
    proxy.close()


def test_a_lost_reply_adds_nothing_twice(trading, bus, settings):
    with losing_a_reply(bus, settings):
        deliver(trading, BUS)
    assert stream(bus, trading) == outbox(trading)
    trading.churn(50)
    deliver(trading, BUS)
    assert stream(bus, trading) == outbox(trading)


def test_a_replayed_event_keeps_its_id_under_a_new_entry_id(tmp_path, bus, settings):
    trading = Trading(tmp_path)
    settings(bus_url=bus.url)
    bus.client.set(key(trading), "not a stream")
    assert deliver(trading, BUS).dead_letters == 1
    assert "WRONGTYPE" in read_all(tmp_path, DeadLettersOf())[0].reason
    bus.client.delete(key(trading))
    trading.cross()
    replay(trading, BUS)
    with losing_a_reply(bus, settings):
        deliver(trading, BUS)
    with losing_a_reply(bus, settings):
        deliver(trading, BUS)  # this time of the dead letter
    assert deliver(trading, BUS).dead_letters == 0
    trading.cross()
    deliver(trading, BUS)
    first, *rest = outbox(trading)
    assert stream(bus, trading) == [*rest[:5], first, *rest[5:]]


def test_a_full_bus_costs_no_event(trading, bus, settings):
    settings(bus_url=bus.url)
    bus.client.config_set("maxmemory", 1)
    with pytest.raises(ResponseError, match="maxmemory"):
        deliver(trading, BUS)
    bus.client.config_set("maxmemory", 0)
    assert deliver(trading, BUS).dead_letters == 0
    assert stream(bus, trading) == outbox(trading)


@pytest.mark.parametrize(("seed", "commands"), [(1, 0), (2, 300)])
def test_a_stream_that_is_ahead_or_foreign_is_left_alone(trading, bus, settings, seed, commands):
    settings(bus_url=bus.url, database_url="")
    deliver(trading, BUS)
    (trading.directory / "other").mkdir()
    other = Trading(trading.directory / "other" / trading.directory.name, seed=seed)
    other.churn(commands)
    with pytest.raises(CornhillError, match="events that this journal does not"):
        deliver(other, BUS)
    assert stream(bus, trading) == outbox(trading)


def test_the_pusher_verifies_the_endpoint_and_presents_its_credentials(tmp_path, settings):
    trading, certificate = Trading(tmp_path), self_signed(tmp_path / "ours.pem")
    (tmp_path / "token").write_text("sesame\n")
    with audit_sink(certificate) as sink:
        settings(audit_url=sink.url, audit_token_file=tmp_path / "token")
        with pytest.raises(SSLCertVerificationError):
            deliver(trading, AUDIT)
        settings(audit_ca_file=certificate)
        with pytest.raises((SSLError, OSError)):
            deliver(trading, AUDIT)
        settings(audit_cert_file=certificate)
        deliver(trading, AUDIT)
    [(path, headers, environment, _)] = sink.requests
    assert (path, environment) == ("/audit?v=1", tmp_path.name)
    assert headers["Authorization"] == "Bearer sesame"
    assert headers["Idempotency-Key"] == f"{tmp_path.name}:1-{len(audit(trading))}"


def tls_bus(certificate):
    files = [f"--tls-{kind}-file {certificate}" for kind in ("cert", "key", "ca-cert")]
    options = f"--port 0 --tls-port {{port}} --requirepass sesame {' '.join(files)}"
    return services.Bus.running(*options.split())


def test_the_relay_verifies_the_bus_and_presents_its_credentials(tmp_path, settings):
    trading, certificate = Trading(tmp_path), self_signed(tmp_path / "ours.pem")
    (tmp_path / "token").write_text("sesame\n")
    with tls_bus(certificate) as bus:
        settings(bus_url=f"valkeys://{HOST}:{bus.port}", bus_cert_file=certificate)
        with pytest.raises(ConnectionError, match="CERTIFICATE_VERIFY_FAILED"):
            deliver(trading, BUS)
        settings(bus_ca_file=certificate)
        with pytest.raises(AuthenticationError):
            deliver(trading, BUS)
        settings(bus_token_file=tmp_path / "token")
        assert deliver(trading, BUS) == Delivered(trading.sequence, 0)


def test_a_trusted_certificate_of_another_host_is_not_enough(tmp_path, settings):
    trading, certificate = Trading(tmp_path), self_signed(tmp_path / "other.pem", "127.0.0.2")
    with tls_bus(certificate) as bus, audit_sink(certificate) as sink:
        settings(bus_url=f"valkeys://{HOST}:{bus.port}", bus_ca_file=certificate)
        settings(audit_url=sink.url, audit_ca_file=certificate)
        for receiver in Receiver:
            with pytest.raises((ConnectionError, SSLError), match="IP address mismatch"):
                deliver(trading, receiver)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"bus_url": f"amqp://:{PASSWORD}@{HOST}"}, "BUS_URL cannot be read"),
        ({"bus_url": f"valkey://:{PASSWORD}"}, "BUS_URL cannot be read"),
        ({"bus_url": f"valkeys://{HOST}?ssl_cert_reqs=none"}, "BUS_URL cannot be read"),
        ({"audit_url": f"https://ana:{PASSWORD}@{HOST}"}, "AUDIT_URL cannot be read"),
        ({"audit_url": f"http://{HOST}", "audit_ca_file": "ca"}, "needs TLS"),
        ({"audit_url": f"https://{HOST}", "audit_cert_file": __file__}, "AUDIT_._FILE"),
        ({"bus_url": f"valkey://:{PASSWORD}@bus.invalid"}, "in the clear"),
        ({"bus_url": f"valkeys://{HOST}", "bus_token_file": __file__}, "one line of ASCII"),
        ({"event_prefix": "a:b"}, "EVENT_PREFIX"),
    ],
)
def test_a_wrong_setting_stops_start_up_and_shows_no_password(settings, values, message):
    settings(**values)
    with pytest.raises(CornhillError, match=message) as refused:
        History(Path("unused"))
    assert PASSWORD not in str(refused.value)
