"""Policies outlive a restart, and stored text that no longer parses never lets anyone in."""

import pytest
from structlog.testing import capture_logs

from cornhill.access.policies import Policies
from cornhill.core.engine import Engine
from cornhill.model.codes import Code
from cornhill.model.commands import PutPolicy
from cornhill.model.policies import MAX_SETS, Action, Mode, PolicySet
from cornhill.model.refusals import Refusal
from tests.gateway.floor import key_client, new_key
from tests.support.policies import FORBID_ALL, Rules, forbid
from tests.support.rigs import edited_build
from tests.support.server import Server, cornhill


def putting(id, text="", mode=Mode.ENFORCE):
    return PutPolicy("ops", PolicySet(id=id, text=text, mode=mode))


def test_policies_outlive_a_kill_and_stop_a_release_that_cannot_parse_them(tmp_path):
    server = Server(tmp_path)
    try:
        rules = Rules(server.start())
        scoped = key_client(server, new_key(server.trader("ben"), scopes=["account:read"]))
        rules.put(forbid("account:read", 'principal in Group::"barred"'))
        rules.put("forbid (principal, action, resource) when { ((((false)))) };", "nested")
        rules.relate("User:ana", "member", "Group:barred")
        rules.switch("built-in", "shadow")
        rules.switch("built-in", "enforce")
        server.kill()
        assert server.start().trader("ana").get("/v1/account").status == 403
        assert [scoped.get(path).status for path in ("/v1/account", "/v1/orders")] == [200, 403]
        assert server.stop() == 0
        assert cornhill("verify", "--data", server.data).returncode == 0
        assert not any(b"auditor" in path.read_bytes() for path in server.data.rglob("*.journal"))

        stricter = "access/cedar.py", "MAX_DEPTH = 16", "MAX_DEPTH = 4"
        server.command = edited_build(tmp_path, stricter)
        server.launch()
        assert server.process.wait() == 1
        last_line = server.log.read_text().splitlines()[-1]
        assert last_line.startswith("cornhill: policy set nested cannot be parsed")
    finally:
        server.kill()


def test_a_failed_reload_keeps_the_last_good_sets():
    engine = Engine()
    engine.apply(putting("rule", FORBID_ALL), 0)
    policies = Policies("test", engine.state.policies, (), lambda note: None)
    engine.apply(putting("rule", "junk"), 0)
    with capture_logs() as logs:
        policies.reload()
    assert [line["log_level"] for line in logs] == ["error"]
    with pytest.raises(Refusal, match="Unauthenticated"):
        policies.anonymous.require(Action.MARKETS_READ)
    engine.apply(putting("rule"), 0)
    policies.reload()
    policies.anonymous.require(Action.MARKETS_READ)


def test_a_full_venue_can_still_change_its_sets_and_the_built_in_ones_mode():
    engine = Engine()
    for number in range(MAX_SETS):
        engine.apply(putting(f"s{number}"), 0)
    assert engine.apply(putting("more"), 0)[0].code is Code.QUOTA_EXCEEDED
    for id in "s0", "built-in":
        assert engine.apply(putting(id, mode=Mode.SHADOW), 0)[0].mode is Mode.SHADOW
