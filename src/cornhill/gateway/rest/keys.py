"""API keys, and their exchange for tokens."""

import hmac
from base64 import b64decode
from contextlib import suppress
from typing import Annotated

from msgspec import Meta, Struct, structs

from cornhill.access.keyring import new_key
from cornhill.access.questions import Principal
from cornhill.access.tokens import KEY_TOKEN_SECONDS
from cornhill.gateway.rest.requests import client_certificate
from cornhill.gateway.rest.routing import NO_POLICY, Call, Fields, Form, Items, PagingByName, Routes
from cornhill.model.codes import Code
from cornhill.model.commands import CreateKey, RevokeKey
from cornhill.model.inputs import Text
from cornhill.model.policies import Action
from cornhill.model.records import ApiKey, Role
from cornhill.model.refusals import Refusal, problem_report, refusal
from cornhill.model.reports import Problem

TOKEN_PATH = "/v1/token"
GRANT = "client_credentials"

routes = Routes()


class KeyRequest(Fields, kw_only=True):
    """By default a key has all of its creator's roles and scopes."""

    roles: Annotated[list[Role], Meta(min_length=1)] | None = None
    scopes: Annotated[list[Action], Meta(min_length=1)] | None = None


class KeysOfTrader(PagingByName, kw_only=True):
    trader: Text | None = None


class KeyReport(Struct, omit_defaults=True):
    id: str
    account: str
    roles: list[Role]
    scopes: tuple[Action, ...] | None = None
    """Absent unless the key is limited to some actions."""


class NewKey(KeyReport, kw_only=True):
    """The secret is shown only this once."""

    secret: str


class TokenRequest(Form, kw_only=True):
    """OAuth 2 client credentials. The key may also come by HTTP Basic authentication."""

    grant_type: Annotated[str, Meta(extra_json_schema={"enum": [GRANT]})]
    client_id: str = ""
    client_secret: str = ""


class TokenReport(Struct):
    access_token: str
    token_type: str = "Bearer"
    expires_in: int = KEY_TOKEN_SECONDS


class TokenProblem(Problem, kw_only=True):
    """OAuth's clients read `error` (RFC 6749, 5.2)."""

    error: str


@routes.add("POST", "/v1/keys", Action.KEYS_WRITE)
def create_key(call: Call, body: KeyRequest) -> NewKey:
    """A key for the caller's account, with no more rights than the caller."""
    caller = call.caller
    call.desk.take_token(caller, caller.orders)
    creator = caller.rights.principal
    roles = creator.roles if body.roles is None else frozenset(body.roles)
    scopes = creator.scopes if body.scopes is None else frozenset(body.scopes)
    key = structs.replace(
        new_key(caller.trader, caller.label, roles, parent=caller.key_id),
        scopes=None if scopes is None else tuple(sorted(scopes)),
        dropped_roles=tuple(sorted((creator.roles | creator.dropped_roles) - roles)),
    )
    if not _is_within(key, creator):
        raise refusal(Code.FORBIDDEN, "a key cannot have a role or scope that its creator lacks")
    call.venue.operate(CreateKey(caller.trader, key))
    return NewKey(**structs.asdict(_report(key)), secret=call.venue.keyring.secret(key))


@routes.add("GET", "/v1/keys", Action.KEYS_READ)
def list_keys(call: Call, query: PagingByName) -> Items[KeyReport]:
    """The account's keys, without their secrets."""
    return query.page(_own_keys(call), _report)


@routes.add("DELETE", "/v1/keys/{id}", Action.KEYS_WRITE)
def revoke_key(call: Call, id: str) -> KeyReport:
    """Revoke a key, its tokens, and every key created with them."""
    key = _own_keys(call).get(id)
    if key is None:
        raise refusal(Code.NOT_FOUND, "this account has no such key")
    call.venue.operate(RevokeKey(call.caller.trader, id))
    return _report(key)


@routes.add("GET", "/v1/admin/keys", Action.PARTICIPANTS_READ)
def list_any_keys(call: Call, query: KeysOfTrader) -> Items[KeyReport]:
    """Everyone's keys, or one trader's, without their secrets."""
    keys = call.venue.state.keys
    return query.page(
        {id: k for id, k in keys.items() if query.trader in (None, k.trader)}, _report
    )


@routes.add("DELETE", "/v1/admin/keys/{id}", Action.PARTICIPANTS_WRITE)
def revoke_any_key(call: Call, id: str) -> KeyReport:
    """Revoke anyone's key, its tokens, and every key created with them."""
    key = call.venue.state.keys.get(id)
    if key is None:
        raise refusal(Code.NOT_FOUND, "there is no such key")
    call.venue.operate(RevokeKey(call.caller.trader, id))
    return _report(key)


@routes.add("POST", TOKEN_PATH, NO_POLICY)
def issue_token(call: Call, body: TokenRequest) -> TokenReport:
    """Exchange an API key for a token that lasts an hour, bound to any client certificate."""
    if body.grant_type != GRANT:
        problem = problem_report(Code.MALFORMED, f"the only grant_type is {GRANT}")
        raise Refusal(TokenProblem(**structs.asdict(problem), error="unsupported_grant_type"))
    id, secret = body.client_id, body.client_secret
    scheme, _, basic = call.request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            id, _, secret = b64decode(basic).decode().partition(":")
    key = call.venue.state.keys.get(id)
    if key is None or not hmac.compare_digest(
        call.venue.keyring.secret(key).encode(), secret.encode()
    ):
        raise refusal(Code.UNAUTHENTICATED, "the key's id or secret is wrong")
    return TokenReport(call.venue.issuer.issue_to_key(key, client_certificate(call.request)))


def token_problem(problem: Problem) -> TokenProblem:
    if isinstance(problem, TokenProblem):
        return problem
    errors = {401: "invalid_client", 503: "temporarily_unavailable"}
    error = errors.get(problem.status, "invalid_request")
    return TokenProblem(**structs.asdict(problem), error=error)


def _own_keys(call: Call) -> dict[str, ApiKey]:
    """Those of the account that have no more rights than the caller."""
    caller = call.caller
    keys = call.venue.state.accounts[caller.account].keys
    return {id: key for id, key in keys.items() if _is_within(key, caller.rights.principal)}


def _is_within(key: ApiKey, principal: Principal) -> bool:
    fits_scopes = principal.scopes is None or principal.scopes.issuperset(key.scopes or Action)
    return fits_scopes and principal.roles.issuperset(key.roles)


def _report(key: ApiKey) -> KeyReport:
    return KeyReport(key.id, key.account, list(key.roles), key.scopes)
