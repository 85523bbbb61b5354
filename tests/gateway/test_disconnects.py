"""Cancel-on-disconnect and the dead-man timer."""

import asyncio

from cornhill.model.commands import Tick
from cornhill.venue.sequencer import URGENT_QUEUE_SIZE
from tests.gateway.floor import (
    MANUAL,
    Floor,
    id_of,
    key_client,
    new_key,
    pass_time,
    sequence,
    standing,
    time_in,
)
from tests.support.rigs import RiggedServer, wait_until
from tests.support.sockets import CLOSE, private_socket

FRAGILE = "?cancel_on_disconnect=true"
GONE = "cancelled", "disconnected"


def rest(socket, floor, **terms):
    return socket.ask("place", **floor.order("buy", 1, 100, **terms))["order"]["id"]


def open_ids(client):
    return [order["id"] for order in client.all("/v1/orders")]


def test_however_a_socket_ends_only_its_own_orders_go(floor):
    ana, key = floor.ana, new_key(floor.ana)
    endings = [
        lambda socket: socket.close(),
        lambda socket: socket.send((1000).to_bytes(2), opcode=CLOSE),
        lambda socket: ana.delete(f"/v1/keys/{key['id']}").ok(),
    ]
    with private_socket(ana) as plain:
        kept = [id_of(ana.place("buy", 1, 1)), rest(plain, floor)]
    with private_socket(ana, FRAGILE) as other:
        kept.append(rest(other, floor))
        for end in endings:
            with private_socket(key_client(floor.server, key), FRAGILE) as socket:
                ids = [rest(socket, floor), rest(socket, floor, trigger_price=200)]
                end(socket)
                wait_until(lambda: open_ids(ana) == kept)
            assert [standing(ana, id) for id in ids] == [GONE, GONE]


def test_a_socket_that_leaves_no_order_costs_no_journal_write(manual):
    manual.ana.get("/v1/account").ok()
    before = sequence(manual.server)
    private_socket(manual.ana, FRAGILE).close()
    wait_until(lambda: manual.server.ops.get("/v1/admin/status").ok()["private_sockets"] == 0)
    assert sequence(manual.server) == before


def test_a_kill_ends_every_session_before_any_order_and_the_dead_man_survives_it(serve):
    server = serve(MANUAL)
    floor = Floor(server)
    kept = id_of(floor.ana.place("buy", 1, 99))
    floor.ana.post("/v1/dead-man", {"timeout": 60}).ok()
    with private_socket(floor.ana, FRAGILE) as socket:
        fragile = rest(socket, floor)
        server.kill()
    server.start()
    assert floor.ben.place("sell", 1, 100).ok()["fills"] == []
    assert (standing(floor.ana, fragile), open_ids(floor.ana)) == (GONE, [kept])
    pass_time(server, seconds=60)
    assert standing(floor.ana, kept) == ("cancelled", "dead_man")


def test_a_session_ends_even_when_the_queue_has_no_room_for_a_cancel(tmp_path):
    async def fill_queue():
        while venue.sequencer.queued() < URGENT_QUEUE_SIZE:
            venue.submit(Tick(), True)

    with RiggedServer(tmp_path) as server:
        floor, venue = Floor(server), server.venue
        with private_socket(floor.ana, FRAGILE) as socket:
            id = rest(socket, floor)
            with server.disk.holding_syncs():
                loop = venue.committer.failure.get_loop()
                asyncio.run_coroutine_threadsafe(fill_queue(), loop).result()
                assert floor.ana.delete(f"/v1/orders/{id}").refusal == (503, "RiskUnavailable")
                socket.close()
                wait_until(lambda: venue.sequencer.queued() > URGENT_QUEUE_SIZE)
        assert standing(floor.ana, id) == GONE


def test_the_dead_man_cancels_the_accounts_orders_unless_it_is_put_off_or_turned_off(manual):
    server, ana = manual.server, manual.ana
    id = id_of(ana.place("buy", 1, 100))
    with private_socket(ana) as socket:
        assert socket.ask("dead_man", timeout=10) == {"cancel_at": time_in(server, seconds=10)}
        pass_time(server, seconds=9)
        ana.post("/v1/dead-man", {"timeout": "10"}).ok()
        pass_time(server, seconds=9)
        assert socket.ask("dead_man", timeout=0) == {"cancel_at": None}
        pass_time(server, seconds=9)
        assert open_ids(ana) == [id]
        socket.ask("dead_man", timeout=0.5)
    pass_time(server, seconds=0.5)
    assert standing(ana, id) == ("cancelled", "dead_man")
    for timeout in -1, 86_401, "NaN", "1e-99", None:
        assert ana.post("/v1/dead-man", {"timeout": timeout}).refusal == (400, "Malformed")


def test_the_dead_man_fires_in_real_time_with_no_request_to_prompt_it(floor):
    with private_socket(floor.ana) as socket:
        rest(socket, floor)
        socket.ask("dead_man", timeout=0.05)
        assert socket.receive()["order"]["reason"] == "dead_man"
