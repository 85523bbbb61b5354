"""A real QuickFIX initiator, which would reject anything that the stock dictionary lacks."""

import signal

from cornhill.venue.verification import verify
from tests.fix.test_fix_orders import BUY, REFUSED, SHAPES
from tests.support.fix_member import FIX, fix_port, shown
from tests.support.quickfix import QuickFix


def test_quickfix_trades_every_shape_and_accepts_every_kind_of_answer(server, floor, tmp_path):
    other = floor.trader(floor.ana.name, "second")
    other.get("/v1/account").ok()
    new = f"35=D|55={floor.symbol}"
    with QuickFix(floor.ana, tmp_path) as ana:
        ana.until("logon")
        for name, (terms, _) in enumerate(SHAPES):
            assert shown(ana.ask(f"{new}|11={name}|38=5|{terms}"), 150)[0] == "150=0", terms
        refusals = ana.ask(*[f"{new}|11=r|{terms}" for terms, _, _ in REFUSED])
        assert shown(refusals, 58) == [f"58={name}" for _, name, _ in REFUSED]
        cancels = ana.ask("35=q|11=m|530=7", "35=q|11=n|530=2")
        assert set(shown(cancels, 35, 150)) == {"35=r", "35=8|150=4"}

        entitled = {"id": ana.key["id"], "entitlements": ["cross"]}
        server.ops.put("/v1/admin/connections", entitled).ok()
        sides = f"552=2|54=1|11=b|38=5|54=2|11=s|1={other.id}|38=5"
        crossed = ana.ask(f"35=s|548=x|549=1|550=0|{sides}|55={floor.symbol}|40=2|44=10")
        assert shown(crossed, 11, 39) == ["11=b|39=0", "11=b|39=2", "11=s|39=0", "11=s|39=2"]

        floor.ben.place("sell", 1, 101).ok()
        watch = f"35=V|262=w|263=1|264=0|265=1|267=3|269=0|269=1|269=2|146=1|55={floor.symbol}"
        changes = ["35=G|11=c|41=a|44=101", "35=H|11=c", "35=F|11=d|41=c", "35=F|11=e|41=c"]
        others = [watch, "35=H|11=never", "35=x|320=all|559=4", "35=B|148=news|33=1|58=hello"]
        answers = ana.ask(watch, f"{new}|11=a|{BUY}", *changes, *others)
        assert set(shown(answers, 35, 150)) == {
            *[f"35=8|150={exec_type}" for exec_type in "05FI4"],
            *[f"35={msg_type}" for msg_type in "WX9Yyj"],
        }


def test_quickfix_gets_what_it_missed_while_away_and_across_a_kill(serve, tmp_path):
    server = serve(flags=FIX)
    server.flags = ("--fix-port", str(fix_port(server)))
    ben = server.trader("ben", BTC=10)
    with QuickFix(server.trader("ana", USD=1000), tmp_path) as ana:
        ana.until("logon")
        ana.ask(f"35=D|11=a|55=BTC-USD|{BUY}", "35=G|11=b|41=a|44=99")
        ana.say("logout")
        ana.until("logout")
        ben.place("sell", 1, 99).ok()
        server.kill()
        server.start()
        ben.place("sell", 2, 99).ok()
        ana.say("logon")
        ana.until("logon")
        assert shown(ana.ask(), 43, 11, 32, 14) == ["43=Y|11=b|32=1|14=1", "43=Y|11=b|32=2|14=3"]

        server.process.send_signal(signal.SIGSTOP)
        ana.say("35=F|11=c|41=b")  # which the server never reads
        server.kill()
        ana.until("logout")
        server.start()
        ana.until("logon")
        assert shown(ana.ask(), 11, 41, 150, 14) == ["11=c|41=b|150=4|14=3"]
    assert "whole" in verify(server.directory)
