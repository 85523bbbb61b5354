"""Signing in to the console and out, and what its user may do. No policy can bar any of it."""

from functools import lru_cache
from typing import Annotated

from msgspec import Meta, Struct, structs

from cornhill.access.callers import Caller
from cornhill.access.links import read_link
from cornhill.access.questions import Principal
from cornhill.access.sign_on import Offer, SignOn, Tokens
from cornhill.gateway.rest.requests import AUTHORIZATION, bearer_token, client_certificate
from cornhill.gateway.rest.routing import NO_POLICY, Call, Form, Route
from cornhill.model.codes import Code
from cornhill.model.commands import SignOut, SpendLink
from cornhill.model.policies import Action
from cornhill.model.records import Role
from cornhill.model.refusals import refusal
from cornhill.venue.venue import Venue

CACHED_PRINCIPALS = 1024

Secret = Annotated[str, Meta(min_length=1, max_length=16_384)]


class SessionReport(Struct):
    """Without a token there is no `subject`. A policy may still forbid an action in one market."""

    venue: str
    subject: str | None
    roles: list[Role]
    actions: list[Action]
    providers: list[Offer]


class LinkGrant(Form, kw_only=True):
    link: Secret


class CodeGrant(Form, kw_only=True):
    issuer: str
    code: Secret
    code_verifier: Secret
    redirect_uri: Secret


class RefreshGrant(Form, kw_only=True):
    issuer: str
    refresh_token: Secret


class SignedOut(Struct):
    pass


class Sessions:
    def __init__(self, venue: Venue, sign_on: SignOn | None) -> None:
        self._venue = venue
        self._sign_on = sign_on or SignOn({}, "")
        self._allowed = lru_cache(CACHED_PRINCIPALS)(self._decide)
        venue.policies.watchers.append(self._allowed.cache_clear)
        self.routes = [
            Route("GET", "/v1/session", NO_POLICY, self.get_session),
            Route("POST", "/v1/session/link", NO_POLICY, self.spend_link),
            Route("POST", "/v1/session/code", NO_POLICY, self.exchange_code),
            Route("POST", "/v1/session/refresh", NO_POLICY, self.refresh_session),
            Route("POST", "/v1/session/end", NO_POLICY, self.end_session),
            Route("POST", "/v1/session/revoke", NO_POLICY, self.revoke_session),
        ]

    def get_session(self, call: Call) -> SessionReport:
        """Who the caller is, what the policies allow them, and where one can sign in."""
        has_token = AUTHORIZATION in call.request.headers
        principal = _bearer(call).rights.principal if has_token else Principal()
        return SessionReport(
            venue=self._venue.name,
            subject=principal.subject or None,
            roles=sorted(principal.roles),
            actions=self._allowed(principal),
            providers=self._sign_on.offers(),
        )

    def spend_link(self, call: Call, body: LinkGrant) -> Tokens:
        """Exchange a sign-in link's secret for a token, once."""
        link = read_link(self._venue.keyring, body.link)
        self._venue.operate(SpendLink(link.sub, link.jti))
        token = self._venue.issuer.issue_for_link(link, client_certificate(call.request))
        return Tokens(token, link.seconds)

    def end_session(self, call: Call) -> SignedOut:
        """Revoke the bearer token, which must be one that a sign-in link gave."""
        caller = _bearer(call)
        if caller.link_id is None:
            raise refusal(Code.FORBIDDEN, "only the token of a sign-in link can be signed out")
        self._venue.operate(SignOut(caller.trader, caller.link_id))
        return SignedOut()

    async def exchange_code(self, call: Call, body: CodeGrant) -> Tokens:
        """Exchange an OpenID provider's authorization code, and its PKCE verifier, for tokens."""
        return await self._relay("authorization_code", body)

    async def refresh_session(self, call: Call, body: RefreshGrant) -> Tokens:
        """Exchange an OpenID provider's refresh token for new tokens."""
        return await self._relay("refresh_token", body)

    async def revoke_session(self, call: Call, body: RefreshGrant) -> SignedOut:
        """Have an OpenID provider revoke its refresh token."""
        await self._sign_on.revoke(body.issuer, body.refresh_token)
        return SignedOut()

    async def _relay(self, grant_type: str, body: Form) -> Tokens:
        fields = structs.asdict(body)
        issuer = fields.pop("issuer")
        return await self._sign_on.exchange(issuer, fields | {"grant_type": grant_type})

    def _decide(self, principal: Principal) -> list[Action]:
        """Only rehearsed, so that asking records no denial."""
        rehearse = self._venue.policies.rehearse
        return [action for action in Action if rehearse(principal, action, None, {}).allows]


def _bearer(call: Call) -> Caller:
    request = call.request
    return call.venue.callers.identify(bearer_token(request), None, client_certificate(request))
