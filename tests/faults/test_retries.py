"""However often and however a request with an id is sent, it has one effect."""

import http.client
import json
from concurrent.futures import ThreadPoolExecutor

from tests.support.samples import sized
from tests.support.sockets import private_socket


def send_and_hang_up(client, path, body):
    connection = http.client.HTTPConnection("127.0.0.1", client.server.port)
    connection.request("POST", path, json.dumps(body), client.headers)
    connection.close()


def test_lost_replies_and_racing_retries_make_one_order_and_one_transfer(serve):
    server = serve()
    ana, ben, ops = server.trader("ana", ETH=1000), server.trader("ben"), server.ops
    ana.place("sell", 1000, 1, "ETH-USD").ok()
    numbers = range(sized(20, 500))

    def deposit(number):
        return {"id": f"t{number}", "account": ben.id, "asset": "USD", "amount": "2"}

    def order(number):
        terms = {"symbol": "ETH-USD", "side": "buy", "price": "1", "quantity": "1"}
        return terms | {"client_order_id": f"x{number}"}

    def by_post(number):
        return ben.post("/v1/orders", order(number)).ok()

    def by_batch(number):
        return ben.post("/v1/orders/batch", {"orders": [order(number)] * 2}).ok()["items"][1]

    def by_socket(number):
        with private_socket(ben) as socket:
            return socket.ask("place", **order(number))

    def retry(way, number):
        ops.post("/v1/admin/transfers", deposit(number)).ok()
        return way(number)["order"]

    def lose_replies(numbers):
        for number in numbers:
            send_and_hang_up(ops, "/v1/admin/transfers", deposit(number))
            send_and_hang_up(ben, "/v1/orders", order(number))

    def race(number):
        with ThreadPoolExecutor(6) as pool:
            first, *others = pool.map(retry, [by_post, by_batch, by_socket] * 2, [number] * 6)
        assert others == [first] * 5
        return first

    lose_replies(numbers[:5])
    originals = [race(number) for number in numbers[:10]]
    lose_replies(numbers[5:])
    server.kill()
    server.start()
    orders = [race(number) for number in numbers]

    assert orders[:10] == originals
    assert ben.all("/v1/orders?status=all") == sorted(orders, key=lambda order: int(order["id"]))
    assert ben.all("/v1/orders?client_order_id=x0") == orders[:1]
    assert ben.post("/v1/orders", order(0) | {"price": "2"}).refusal == (409, "DuplicateOrder")
    assert ben.get("/v1/account").ok()["balances"]["ETH"]["total"] == str(len(numbers))
    assert sum(entry["kind"] == "transfer" for entry in ben.all("/v1/ledger")) == len(numbers)
