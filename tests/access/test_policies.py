"""Policies alone decide, and whatever they do not plainly allow is refused."""

import re
from pathlib import Path
from typing import get_args

import jwt
import pytest

from cornhill.access.keyring import Keyring
from cornhill.gateway.websocket.operation_types import Operation
from cornhill.journal.reader import journal_id
from cornhill.model.policies import Action
from cornhill.model.records import Role
from tests.gateway.floor import Floor, id_of, key_client, new_key, pick, sequence
from tests.support.policies import ATTRIBUTES, FORBID_ALL, RELATIONS, SETS, forbid
from tests.support.server import Client, cornhill
from tests.support.sockets import Refused, WebSocket, market_socket, private_socket

OUTSIDE = {"/v1/health", "/v1/health/ready", "/v1/health/leader", "/openapi.json", "/v1/token"}
OUTSIDE |= {f"/v1/session{step}" for step in ("", "/link", "/code", "/refresh", "/end", "/revoke")}
SOCKETS = ["/v1/ws/market", "/v1/ws/private", "/v1/ws/private?stream=false", "/v1/ws/ops"]
FORBIDDEN = 403, "Forbidden"
PAGE = (Path(__file__).parents[2] / "docs" / "policies.md").read_text()
CLOSED_DATA, MAKERS_ONLY, TREASURY = re.findall(r"```cedar\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture(scope="module")
def routes(server):
    """Each route of the server's own table, with its action."""
    paths = server.public.get("/openapi.json").ok()["paths"]
    return [
        (method.upper(), re.sub("{.*?}", "0", path), operation.get("x-action"))
        for path, methods in paths.items()
        for method, operation in methods.items()
    ]


@pytest.fixture
def everyone(server):
    return Client(server, server.token("everyone", *Role))


def test_every_route_names_an_action_and_every_action_is_used_and_documented(routes):
    assert {path for _, path, action in routes if action is None} == OUTSIDE
    assert {action for *_, action in routes if action} == set(Action)
    for action in Action:
        assert re.fullmatch("[a-z-]+:(read|write)", action)
        assert f"| `{action.resource}` |" in PAGE


def test_forbidding_an_action_closes_each_of_its_routes(routes, rules, everyone):
    for forbidden in Action:
        rules.put(forbid(forbidden))
        for method, path, action in routes:
            if action == forbidden:
                assert everyone.request(method, path).refusal == FORBIDDEN, (method, path)


@pytest.mark.parametrize("verb", ["disable", "shadow"])
def test_with_no_set_in_force_nothing_is_allowed(server, routes, rules, everyone, verb):
    rules.switch("built-in", verb)
    for client, status in (everyone, 403), (server.public, 401):
        for method, path, action in routes:
            if action is not None:
                assert client.request(method, path).status == status, (method, path)
        for path in SOCKETS:
            with pytest.raises(Refused) as refused:
                WebSocket(client, path)
            assert refused.value.reply.status == status
    server.public.get("/v1/health").ok()


def test_a_forbid_reaches_every_operation_of_an_open_socket(floor, rules):
    order = floor.order("buy", 1, 1)
    with private_socket(floor.ana) as socket:
        own = {"order_id": socket.ask("place", **order)["order"]["id"]}
        fields = {"place": order, "check": order, "amend": own | {"price": 2}, "cancel": own}
        fields |= {"cancel_all": {}, "dead_man": {"timeout": 0}}
        rules.put(forbid("orders:write"))
        before = sequence(floor.server)
        for op in (kind.__struct_config__.tag for kind in get_args(Operation)):
            assert socket.ask(op, **fields[op])["error"]["code"] == "Forbidden"
        assert sequence(floor.server) == before
        rules.switch("rule", "disable")
        assert socket.ask("cancel", **own)["order"]["status"] == "cancelled"


def test_a_stream_ends_when_its_action_is_taken_away(floor, rules):
    server = floor.server
    streams = {
        forbid("account:read"): private_socket(floor.ana),
        forbid("limits:read"): WebSocket(server.ops, "/v1/ws/ops"),
        forbid("markets:read", resource="resource is Market"): market_socket(server, floor.symbol),
    }
    list(streams.values())[-1].until("snapshot")
    for text, socket in streams.items():
        with socket:
            rules.put(text)
            assert socket.rest()[1].code == 1008
    with market_socket(server, floor.symbol) as feed:
        assert feed.receive()["error"]["code"] == "Unauthenticated"


def test_a_stream_follows_its_traders_customer(floor, rules):
    ops = floor.server.ops
    rules.put(forbid("orders:read", 'principal in Customer::"barred"'))
    ops.put("/v1/admin/customers", {"id": "barred"}).ok()
    with private_socket(floor.ana) as socket:
        ops.put("/v1/admin/traders", {"id": floor.ana.name, "customer": "barred"}).ok()
        assert socket.rest()[1].code == 1008


def test_a_policy_that_errors_denies_though_another_permits(floor, rules):
    text = 'forbid (principal, action == Action::"account:read", resource) when { principal.bad };'
    rules.put(text)
    assert floor.ana.get("/v1/account").refusal == FORBIDDEN
    [decision] = rules.decisions(f"User:{floor.ana.name}", 1)
    assert pick(decision, "action", "mode", "allowed") == ("account:read", "enforce", False)
    assert "does not have the attribute `bad`" in decision["reasons"][0]
    rules.describe(f"User:{floor.ana.name}", "bad", False)
    floor.ana.get("/v1/account").ok()


def test_a_shadow_set_is_recorded_and_never_decides(floor, rules):
    rules.put('@id("quiet")' + forbid("account:read"), mode="shadow")
    rules.put(
        'permit (principal, action == Action::"venue:read", resource);', "open", mode="shadow"
    )
    for _ in range(20):
        floor.ana.get("/v1/account").ok()
    assert floor.ana.get("/v1/admin/status").refusal == FORBIDDEN
    found = rules.decisions(f"User:{floor.ana.name}", 22)
    assert len(found) < 22
    assert {(*pick(each, "action", "mode", "allowed"), *each["reasons"]) for each in found} == {
        ("account:read", "shadow", False, "rule/quiet"),
        ("venue:read", "shadow", True, "open/policy0"),
        ("venue:read", "enforce", False),
    }
    assert rules.put(forbid("account:read"))["mode"] == "shadow"
    rules.switch("rule", "enforce")
    assert floor.ana.get("/v1/account").refusal == FORBIDDEN


def test_a_key_gets_no_exception_even_by_dropping_a_role(server, rules):
    owner = Client(server, server.token("two-roles", "trader", "bot"))
    child = key_client(server, new_key(owner, roles=["trader"]))
    clients = [owner, key_client(server, new_key(owner)), child, key_client(server, new_key(child))]
    assert {client.get("/v1/account").status for client in clients} == {200}
    rules.put(forbid("account:read", 'principal in Role::"bot"'))
    assert {client.get("/v1/account").status for client in clients} == {403}


def test_scopes_only_ever_narrow(floor):
    server, scopes = floor.server, ["keys:read", "keys:write", "orders:read", "venue:read"]
    wide, narrow = new_key(floor.ana), new_key(floor.ana, scopes=scopes)
    client = key_client(server, narrow)
    client.get("/v1/orders").ok()
    assert client.place("buy", 1, 1, floor.symbol).refusal == FORBIDDEN
    assert client.get("/v1/admin/status").refusal == FORBIDDEN
    assert client.post("/v1/keys", {"scopes": ["orders:write"]}).refusal == FORBIDDEN
    assert client.post("/v1/keys", {"scopes": ["orders:typo"]}).status == 400
    assert client.delete(f"/v1/keys/{wide['id']}").status == 404
    assert new_key(client)["scopes"] == scopes


def test_a_whole_definition_is_no_way_around_the_actions_of_its_parts(server, rules):
    definition = server.ops.get("/v1/admin/definition").ok()
    rules.put(forbid("participants:write"))
    server.ops.post("/v1/admin/definition", definition).ok()
    definition["customers"].append({"id": "smuggled"})
    assert server.ops.post("/v1/admin/definition", definition).refusal == FORBIDDEN
    rules.put(forbid("limits:read"))
    assert server.ops.get("/v1/admin/definition").refusal == FORBIDDEN


def when(condition):
    return f"permit (principal, action, resource) when {{ {condition} }};"


BAD_TEXTS = {
    "junk": "permit everything",
    "template": "forbid (principal == ?principal, action, resource);",
    "deep": when("(" * 17 + "true" + ")" * 17),
    "deep after a comment": '// "\r' + when("(" * 9000 + "true" + ")" * 9000),
    "long chain": when("1" + "+1" * 9000 + " > 0"),
    "many ifs": when("if true then true else " * 2000 + "true"),
}


@pytest.mark.parametrize("text", BAD_TEXTS.values(), ids=BAD_TEXTS)
def test_unparsable_text_is_refused_and_the_old_text_stays(server, rules, text):
    old = rules.put(forbid("account:read"))
    assert server.ops.put(f"{SETS}/rule", {"text": text}).refusal == (422, "WrongSetting")
    assert server.ops.get(f"{SETS}/rule").ok() == old


def test_text_at_the_bounds_is_evaluated(floor, rules):
    rules.put(when("(" * 15 + "1" + "+1" * 199 + ")" * 15 + ' == 200 // "((( ?\n'))
    floor.ana.get("/v1/admin/status").ok()
    assert floor.server.ops.put(f"{SETS}/rule", {"text": " " * 65_537}).status == 400


def test_only_the_built_in_sets_mode_can_change(server):
    assert server.ops.put(f"{SETS}/built-in", {"text": ""}).status == 422
    assert server.ops.delete(f"{SETS}/built-in").status == 422
    assert server.ops.delete(f"{SETS}/none").status == 404
    assert server.ops.put(f"{SETS}/a%20b", {"text": ""}).status == 400
    assert 'Role::"auditor"' in server.ops.get(f"{SETS}/built-in").ok()["text"]


def test_a_trial_changes_nothing(server, rules):
    def trial(**more):
        asked = {"subject": "ana", "roles": ["trader"], "action": "orders:write", **more}
        return pick(server.ops.post(f"{SETS}/test", asked).ok(), "allowed", "reasons")

    rules.put(FORBID_ALL, mode="disabled")
    before = sequence(server)
    assert trial(text=FORBID_ALL) == (False, ["draft/policy0"])
    assert trial(set="rule") == (False, ["rule/policy0"])
    assert trial(set="built-in", text="") == trial(roles=["ops"]) == (False, [])
    assert trial() == (True, ["built-in/traders"])
    assert sequence(server) == before


def test_the_example_closes_market_data_to_the_anonymous(floor, rules):
    with market_socket(floor.server) as stranger, WebSocket(floor.ana, "/v1/ws/market") as member:
        rules.put(CLOSED_DATA)
        assert stranger.rest()[1].code == 1008
        member.send({"op": "subscribe", "symbols": [floor.symbol]})
        assert member.receive()["type"] == "snapshot"
    assert floor.server.public.get(f"{floor.path}/book").refusal == (401, "Unauthenticated")
    floor.ana.get(f"{floor.path}/book").ok()


def test_the_example_keeps_a_market_for_its_makers(floor, rules):
    other, market = Floor(floor.server), f"Market:{floor.symbol}"
    resting = f"/v1/orders/{id_of(floor.ben.place('buy', 1, 1))}"
    rules.put(MAKERS_ONLY)
    rules.describe(market, "restricted", True)
    rules.relate("Group:makers", "maker", market)
    assert floor.ana.place("buy", 1, 1).refusal == FORBIDDEN
    rules.relate(f"User:{floor.ana.name}", "member", "Group:makers")
    floor.ana.place("buy", 1, 1).ok()

    batch = {"orders": [floor.order("buy", 1, 1), other.order("buy", 1, 1)]}
    refused, placed = floor.ben.post("/v1/orders/batch", batch).ok()["items"]
    assert (refused["error"]["code"], placed["order"]["status"]) == ("Forbidden", "open")
    assert floor.ben.patch(resting, {"price": 2}).refusal == FORBIDDEN
    floor.ben.delete(resting).ok()
    floor.server.ops.delete(f"{ATTRIBUTES}?entity={market}&name=restricted").ok()
    floor.ben.place("buy", 1, 1).ok()


def test_a_market_that_a_policy_protects_cannot_be_changed_by_naming_it_in_a_body(floor, rules):
    ops, market = floor.server.ops, f'Market::"{floor.symbol}"'
    rules.put(f'forbid (principal, action == Action::"markets:write", resource == {market});')
    markets = ops.get("/v1/admin/definition").ok()["markets"]
    [changed] = [m | {"taker_fee_bps": "99"} for m in markets if m["symbol"] == floor.symbol]
    assert ops.put("/v1/admin/markets", changed).refusal == FORBIDDEN
    assert ops.post("/v1/admin/definition", {"markets": [changed]}).refusal == FORBIDDEN


def test_the_example_lets_a_group_move_money_but_not_by_key(floor, rules):
    transfer = {"id": floor.symbol, "account": floor.ben.id, "asset": "USD", "amount": "1"}
    rules.put(TREASURY)
    rules.relate(f"User:{floor.ana.name}", "member", "Group:treasury")
    clients = floor.ben, key_client(floor.server, new_key(floor.ana)), floor.ana
    assert [each.post("/v1/admin/transfers", transfer).status for each in clients] == [
        403,
        403,
        200,
    ]


def test_a_relation_holds_through_groups_even_in_a_cycle(server, rules):
    def holds(subject, relation, object):
        asked = {"subject": subject, "relation": relation, "object": object}
        return server.ops.post(f"{RELATIONS}/check", asked).ok()["holds"]

    for member, group in ("User:ana", "a"), ("Group:a", "b"), ("Group:b", "a"), ("Market:X", "fx"):
        rules.relate(member, "member", f"Group:{group}")
    rules.relate("Group:b", "maker", "Group:fx")
    assert holds("User:ana", "member", "Group:b")
    assert holds("User:ana", "maker", "Market:X")
    assert not holds("User:ben", "maker", "Market:X")
    assert not holds("User:ana", "owner", "Market:X")
    server.trader("ana").get("/v1/account").ok()
    assert len(server.ops.all(f"{RELATIONS}?object=Group:a")) == 2
    server.ops.delete(f"{RELATIONS}?subject=Group:a&relation=member&object=Group:b").ok()
    assert not holds("User:ana", "maker", "Market:X")


def test_the_owner_of_the_data_recovers_from_a_lock_out_and_can_do_no_more(server, routes, rules):
    server.ops.put(f"{SETS}/lock", {"text": FORBID_ALL}).ok()
    assert server.ops.delete(f"{SETS}/lock").refusal == FORBIDDEN
    token = cornhill("token", "olga", "--recover", "--data", server.data, check=True).stdout
    owner = Client(server, token.strip())
    owner.delete(f"{SETS}/lock").ok()

    rules.put("permit (principal, action, resource);")
    for method, path, action in routes:
        if action is not None and not action.startswith("policies:"):
            assert owner.request(method, path).refusal == FORBIDDEN
    changes = server.ops.all("/v1/admin/audit?kind=policy_set&key=lock")
    assert [change["actor"] for change in changes] == ["operator", "recovery|olga"]
    assert re.search(r"recovery token was used.*recovery\|olga", server.log.read_text())


def test_neither_a_key_nor_an_outside_subject_can_claim_recovery(floor):
    server = floor.server
    signing_key = Keyring(server.directory, journal_id(server.directory)).signing_key

    def claiming(client, **more):
        claims = jwt.decode(client.token, options={"verify_signature": False})
        token = jwt.encode(claims | {"recovery": True, **more}, signing_key, "HS256")
        return Client(server, token).get(SETS).status

    assert claiming(floor.ana) == 200
    assert claiming(floor.ana, sub="issuer|ana") == 403
    assert claiming(key_client(server, new_key(floor.ana))) == 403


def test_a_policy_on_a_label_is_asked_about_both_accounts_of_a_cross(floor, rules):
    other = floor.trader(floor.ana.name, "frozen")
    other.get("/v1/account").ok()
    cross = {"cross_type": "internal", "counterparty": other.id, "time_in_force": "ioc"}
    order = floor.order("sell", 1, 1, bypass=True, **cross)
    rules.put(forbid("orders:write").replace(";", ' when { context.label == "frozen" };'))
    for path in "/v1/orders", "/v1/orders/check":
        assert floor.ana.post(path, order).refusal == FORBIDDEN
    rules.switch("rule", "disable")
    floor.ana.post("/v1/orders", order).ok()
