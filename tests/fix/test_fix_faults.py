"""Races between protocols, bad input, and members that ask for more than they read."""

import itertools
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier

from tests.gateway.floor import id_of
from tests.support.fix_member import shown
from tests.support.fix_text import frame, mutated
from tests.support.samples import sized
from tests.support.sockets import private_socket

RACERS = ("cancel", "amend", "fill", "withdraw")


def serially(turns):
    """The answers that this order gives, for an account with 1000 that bids for 10 at 100."""
    answers, quantity, filled, total, is_open = {}, 10, 0, 1000, True
    for turn in turns:
        if turn == "withdraw":
            answers[turn] = total - is_open * (quantity - filled) * 100 >= 300
            total -= 300 * answers[turn]
        elif turn == "fill":
            answers[turn] = filled = is_open * min(quantity, 8)
            total, is_open = total - filled * 100, is_open and filled < quantity
        else:
            answers[turn] = filled if is_open else "TooLate"
            if is_open and turn == "amend" and filled < 6:
                quantity = 6
            else:
                is_open = False
    return tuple(answers[racer] for racer in RACERS), total


def test_one_serial_order_explains_every_answer_in_a_race_of_all_protocols(server, floor, member):
    possible = {serially(turns) for turns in itertools.permutations(RACERS)}
    assignments = list(itertools.permutations(["rest", "websocket", "fix"]))
    for round, (cancel, amend, fill) in enumerate(assignments * sized(3, 100)):
        ana = floor.trader(f"racer-{floor.symbol}-{round}", USD=1000)
        id = id_of(ana.place("buy", 10, 100))
        transfer = {"id": f"out-{ana.id}", "account": ana.id, "asset": "USD", "amount": "-300"}
        clients = {cancel: ana, amend: ana, fill: floor.trader(f"filler-{ana.id}")}
        fix, ops, start = member(clients["fix"]).log_on(), server.ops, Barrier(len(RACERS))
        with private_socket(clients["websocket"]) as socket, ThreadPoolExecutor(4) as pool:
            ways = Ways(floor.symbol, id, clients["rest"], socket, fix)
            racers = [
                (getattr(ways, cancel), "cancel"),
                (getattr(ways, amend), "amend"),
                (getattr(ways, fill), "place"),
                (withdraw, (ops, transfer)),
            ]
            answers = [pool.submit(run_with, start, *racer) for racer in racers]
            answers = tuple(answer.result() for answer in answers)
        balance = ana.get("/v1/account").ok()["balances"]["USD"]
        assert (answers, int(balance["total"])) in possible
        assert balance["held"] == "0"


def run_with(barrier, act, argument):
    barrier.wait()
    return act(argument)


def withdraw(argument):
    ops, transfer = argument
    return ops.post("/v1/admin/transfers", transfer).status == 200


class Ways:
    """Each does one of three things, and gives what its order has filled, or the refusal's code."""

    def __init__(self, symbol, id, client, socket, member):
        self.id, self.client, self.socket, self.member = id, client, socket, member
        self.sale = {"symbol": symbol, "side": "sell", "price": "100", "quantity": "8"}
        self.sale["time_in_force"] = "ioc"

    def rest(self, op):
        method, body = {"cancel": ("DELETE", None), "amend": ("PATCH", {"quantity": "6"})}.get(
            op, ("POST", self.sale)
        )
        path = "/v1/orders" if op == "place" else f"/v1/orders/{self.id}"
        answer = self.client.request(method, path, body).body
        return answer.get("code") or int(answer["order"]["filled"])

    def websocket(self, op):
        fields = {"order_id": self.id} | ({"quantity": "6"} if op == "amend" else {})
        answer = self.socket.ask(op, **(self.sale if op == "place" else fields))
        return answer["error"]["code"] if "error" in answer else int(answer["order"]["filled"])

    def fix(self, op):
        *_, answer = self.member.ask(
            {
                "cancel": f"35=F|11=x|37={self.id}",
                "amend": f"35=G|11=x|37={self.id}|38=6",
                "place": f"35=D|11=x|55={self.sale['symbol']}|54=2|38=8|44=100|59=3",
            }[op]
        )
        return answer[58] if answer[35] == "9" else int(answer[14])


def test_a_stranger_who_does_not_log_on_is_hung_up_on_at_once(floor, ana, member):
    stranger = member(floor.ben)
    logon = stranger.frame(stranger.logon())
    for data in [
        b"GET / HTTP/1.1\r\n\r\n",
        random.Random(0).randbytes(5000),
        b"8=FIX.4.4\x019=999999999\x0135=A\x01",
        logon[:-4] + b"999\x01",
        stranger.frame(ana.order("a", "54=1|38=1|44=1")),
        frame(logon.decode().replace("\x01", "|").split("|", 2)[2][:-7], "FIX.4.2"),
    ]:
        stranger.connect().socket.settimeout(8)  # less than a Logon is waited for
        stranger.socket.sendall(data)
        assert stranger.rest() == []
    assert shown(ana.ask(ana.order("a", "54=1|38=1|44=1")), 150) == ["150=0"]


def test_a_member_may_send_a_byte_at_a_time_but_nothing_oversized(floor, member):
    ana = member(floor.ana).connect()
    for byte in ana.frame(ana.logon()) + ana.frame(f"35=D|11=a|55={floor.symbol}|54=1|38=1|44=1"):
        ana.socket.sendall(bytes([byte]))
    assert shown(ana.ask(), 35) == ["35=A", "35=8"]
    ana.socket.sendall(b"8=FIX.4.4\x019=70000\x0135=D\x01")
    assert shown(ana.rest(), 58) == ["58=a message of 70000 bytes is over 65536"]


def test_long_messages_that_run_no_command_are_read_at_half_a_megabyte_a_second(ana):
    began = time.monotonic()
    for _ in range(14):  # a second's worth is free, and the last need not be waited out
        assert shown(ana.ask(ana.order("n" * 64_000, "54=1|38=1|44=1")), 150) == ["150=8"]
    assert time.monotonic() - began > 0.6


def test_what_is_not_a_number_is_rejected_by_the_session(ana):
    numbers = ["NaN", "Infinity", "true", "1e5", "1_0", " 1", "+1"]
    answers = ana.ask(*[ana.order("a", f"54=1|38=1|44={number}") for number in numbers])
    assert shown(answers, 35, 371, 373) == ["35=3|371=44|373=6"] * len(numbers)


def test_mangled_messages_harm_nobody(floor, ana, member):
    """The server's fixture also requires that none of them was logged as an error."""
    chance, vandal, market = random.Random(2), member(floor.ben), f"55={floor.symbol}"
    texts = [
        f"35=D|97=Y|11=a|{market}|54=1|38=2|40=4|44=5|99=6|111=1|18=6 Q|126=21000101-00:00:00",
        "35=G|11=b|41=a|37=1|38=3|44=4|99=6|111=1|211=0|18=6|432=21000101",
        "35=H|11=b|37=0|790=q",
        "35=F|11=c|41=b",
        f"35=s|97=Y|548=x|552=2|54=1|11=d|38=1|54=2|11=e|1=7|38=1|{market}|44=1",
        f"35=V|262=v|263=1|264=1|265=0|267=1|269=0|146=1|{market}",
        f"35=x|320=x|559=0|{market}",
        f"35=q|11=f|530=1|{market}",
    ]
    heard = set()
    for _ in range(sized(100, 5000)):
        assert ana.ask() == []  # which also keeps her session alive through a soak
        vandal.next_out = 1
        vandal.log_on("|141=Y")
        with suppress(ConnectionError):
            for text in chance.sample(texts, 3):
                fields = vandal.frame(text).decode().replace("\x01", "|").split("|", 2)[2][:-7]
                vandal.socket.sendall(mutated(chance, [fields]))
            vandal.socket.sendall(b" " * 2000)  # completes a message whose length has grown
            vandal.send("35=5")
            vandal.socket.settimeout(2)
            with suppress(TimeoutError):
                heard.update(message[35] for message in vandal.rest())
    assert heard >= set("389Wry")
    assert shown(ana.ask(ana.order("a", "54=1|38=1|44=1")), 150) == ["150=0"]


def test_a_long_resend_reaches_a_member_that_reads_only_afterwards(floor, ana):
    count = 6000  # more than a link takes at once
    ana.send(*[ana.order(name, "54=1|38=0.001|44=1") for name in range(count)], "35=2|7=2|16=0")
    ana.send("35=1|112=end")
    data = bytearray()
    while b"112=end" not in data[-100:]:
        data += ana.socket.recv(1 << 20)
    assert (data.count(b"\x01150=0\x01"), data.count(b"\x0143=Y\x01")) == (2 * count, count)
