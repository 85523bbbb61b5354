"""The command line's rows of `features`. A journal has about four commands for each of its size.

A command is a function of a stage, an empty folder and a seed, which returns the command's
arguments and a check of what it printed.
"""

import csv
import json
import resource
import tempfile
from functools import partial
from pathlib import Path
from random import Random

from benchmarks.support.growth import Cost, growth, timed
from benchmarks.support.interfaces import Rest
from benchmarks.support.run import require
from benchmarks.support.venue import SYMBOL
from cornhill.pricing import price
from cornhill.wire import itch
from tests.support.itch_days import day
from tests.support.server import Client, cornhill


def measure(run, stages):
    sizes = list(stages)
    yield growth(run, "cornhill serve, to ready", lambda size: _start(stages[size]), sizes, True)
    for work, command, is_linear in [
        ("token", _token, False),
        ("verify", _verify, True),
        ("backup", _backup, True),
        ("export", _export, True),
        ("replay, 100 messages for each", _replay, True),
        ("price, 10 options for each", _price, True),
    ]:
        cost_at = partial(_cost, run, command, stages)
        yield growth(run, f"cornhill {work}", cost_at, sizes, is_linear)


def _start(stage):
    stage.settle()
    stage.server.stop()
    cost, _ = timed(lambda: stage.server.start().public.get("/v1/health").ok())
    with stage.through(Rest) as (ana, _):
        cost = Cost(ana.cpu_seconds(), cost.elapsed)
        stage.require_book(SYMBOL)
    return cost


def _cost(run, command, stages, size):
    with tempfile.TemporaryDirectory(dir=run.folder) as folder:
        arguments, is_right = command(stages[size], Path(folder), run.seed)
        cost, [done] = timed(cornhill, [arguments], _children_seconds)
        require(done.returncode == 0, f"cornhill {arguments[0]} failed: {done.stderr}")
        require(is_right(done.stdout), f"cornhill {arguments[0]} gave a wrong answer")
    return cost


def _children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _token(stage, folder, seed):
    def is_right(token):
        return Client(stage.server, token.strip()).get("/v1/account").status == 200

    return ["token", "ana", "--data", stage.server.data], is_right


def _verify(stage, folder, seed):
    return ["verify", "--data", stage.server.data], bool


def _backup(stage, folder, seed):
    arguments = ["backup", folder / "copy", "--data", stage.server.data]
    return arguments, lambda _: any(folder.rglob("*.journal"))


def _export(stage, folder, seed):
    def is_right(_):
        return (folder / "out/trades.csv").read_text().count(SYMBOL) == stage.size

    return ["export", "--data", stage.server.data, "--out", folder / "out"], is_right


def _replay(stage, folder, seed):
    messages = list(day(seed, 100 * stage.size, 20, stage.size))
    (folder / "day").write_bytes(itch.frames(messages))
    arguments = ["replay", folder / "day", "--adapter", "itch_orders", "--json"]
    return arguments, lambda printed: json.loads(printed)["messages"] == len(messages)


def _price(stage, folder, seed):
    dice, count = Random(seed), 10 * stage.size
    strikes = [dice.randint(80, 120) for _ in range(count)]
    rows = "".join(f"european,put,100,{strike},0.05,0,0.3,1\n" for strike in strikes)
    (folder / "in.csv").write_text(f"style,type,spot,strike,rate,dividend_yield,vol,years\n{rows}")
    expected = price("put", spot=100, strike=strikes, years=1, vol=0.3, rate=0.05)

    def is_right(printed):
        found = [float(row["price"]) for row in csv.DictReader(printed.splitlines())]
        return len(found) == count and abs(expected - found).max() < 1e-8

    return ["price", folder / "in.csv"], is_right
