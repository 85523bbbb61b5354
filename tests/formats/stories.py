"""How a frozen directory comes to be: a crowd's history, a last day on a real server, an ending."""

import json
from contextlib import ExitStack, closing

from msgspec.structs import replace

from cornhill.access.keyring import MASTER_KEY_NAME, new_environment_id
from cornhill.core.engine import Engine
from cornhill.journal.reader import read_frames
from cornhill.journal.segments import segment_path
from cornhill.journal.writer import FileJournal
from cornhill.model.codec import encode_batch, encode_entry
from cornhill.model.commands import Define, RemovePolicy, SetKillSwitch, SetPhase
from cornhill.model.definition import Scope
from cornhill.model.entries import Entry
from cornhill.model.records import KillSwitch
from cornhill.model.terms import Phase
from tests.formats.sets import answers, run, server_in
from tests.support.crowd import venue
from tests.support.databases import Primary
from tests.support.fix_member import Member
from tests.support.rigs import wait_until, workers

MASTER_KEY = b"No secret: it opens only these test data."
COMMANDS_PER_FRAME = 50

TIDYING = [
    SetPhase("ops", None, Phase.OPEN),
    SetKillSwitch("ops", KillSwitch("venue", ""), False),
    RemovePolicy("ops", "policy_set", "desk"),
    Define("ops", removed=(("feed", "x"),)),
    Define("ops", limits=(venue.usual_limit(Scope.DEFAULT, None, "USD"),)),
    Define("ops", markets=(replace(venue.MARKETS[0], symbol="OLD", outside_quotes=False),)),
]
"""Whatever the crowd left, newcomers can then trade in a market of their own."""

LATEST = "?newest_first=true&limit=5"
OF_A_TRADER = ["account", "orders", "positions", "margin/terms", "keys", "notices"]
OF_A_TRADER += [f"{path}{LATEST}" for path in ("fills", "ledger", "margin/funding")]
OF_THE_VENUE = ["definition", "phase", "kill-switches", "keys", "relations", "attributes"]
OF_THE_VENUE += ["insurance", "settlements", "obligations", "balances/fees", "balances/outside"]
OF_THE_VENUE += [f"{path}{LATEST}" for path in ("audit", "liquidations", "deleveragings")]


def leave(folder, history, ending):
    """Fill `folder`, and return what its server last answered."""
    server = server_in(folder)
    write_history(server.directory, history)
    with ExitStack() as stack:
        if ending == "postgres":
            postgres = stack.enter_context(Primary.running())
            database = postgres.new_database()
            server = server_in(folder, postgres.url(database))
            run(server, "move", "--to", "postgres")
        stack.callback(server.kill)
        server.start()
        (folder / "clients.json").write_text(json.dumps(last_day(server)))
        found = answers(server, questions(server))
        if ending in ("killed", "torn"):
            server.kill()
        else:
            assert server.stop() == 0
        wait_until(lambda: not workers(server))

        if ending == "stopped":
            run(server, "archive")
        elif ending == "torn":
            tear(server.directory)
        elif ending == "postgres":
            postgres.as_admin("UPDATE journals SET expires = 'epoch'", database)  # by any clock
            (folder / "journal.sql").write_bytes(postgres.dump(database))
    server.log.unlink()
    return found


def write_history(directory, history):
    directory.mkdir(mode=0o700, parents=True)
    (directory / MASTER_KEY_NAME).write_bytes(MASTER_KEY)
    history = [*history, *(Entry(0, history[-1].time_ns, command, []) for command in TIDYING)]
    engine = Engine()
    with closing(FileJournal.open(directory, lambda: new_environment_id(directory))) as journal:
        for first in range(0, len(history), COMMANDS_PER_FRAME):
            lines = []
            for _, time_ns, command, _ in history[first : first + COMMANDS_PER_FRAME]:
                events = engine.apply(command, time_ns)
                lines.append(encode_entry(engine.counters().sequence, time_ns, command, events))
            journal.append(len(lines), encode_batch(lines, [engine.counters()]))


def last_day(server):
    """Three offers at 100, of which the first grows and so goes last. Returns what clients keep."""
    amy, bob = (server.trader(name, USD=500, BTC=1) for name in ("amy", "bob"))
    with closing(Member(amy).log_on()) as member:
        member.ask("35=D|11=first|55=OLD|54=2|38=0.01|44=100")
        bob.place("sell", "0.03", 100, "OLD", client_order_id="second").ok()
        amy.place("sell", "0.02", 100, "OLD", client_order_id="third").ok()
        server.ops.post("/v1/admin/snapshot").ok()
        member.ask("35=G|11=grown|41=first|38=0.04")
        server.trader("cat", USD=500).place("buy", "0.01", 100, "OLD").ok()
    return {"key": member.key, "next_in": member.next_in, "next_out": member.next_out}


def questions(server):
    for trader, label in [*venue.OWNERS, ("amy", "main"), ("bob", "main")]:
        yield from (f"{trader}/{label} /v1/{path}" for path in OF_A_TRADER)
    yield from (f"ops /v1/admin/{path}" for path in OF_THE_VENUE)
    for market in server.public.all("/v1/markets"):
        for path in "book", f"trades{LATEST}":
            yield f"ops /v1/markets/{market['symbol']}/{path}"


def tear(directory):
    """Half a frame follows the last. The store is lost too, and must come from the frames."""
    *_, last = read_frames(directory)
    with segment_path(directory, last.end.segment).open("r+b") as segment:
        segment.seek(last.end.offset)
        segment.write(last.whole.encode()[: last.whole.size // 2])
    for path in directory.glob("store.sqlite*"):
        path.unlink()
