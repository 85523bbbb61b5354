"""Signing in to the console, and telling it what its user may do. No policy can bar either."""

from functools import lru_cache
from typing import Annotated

from msgspec import Meta, Struct, structs

from cornhill.access.links import read_link
from cornhill.access.questions import Principal
from cornhill.access.sign_on import Offer, SignOn, Tokens
from cornhill.gateway.rest.requests import AUTHORIZATION, bearer_token, client_certificate
from cornhill.gateway.rest.routing import NO_POLICY, Call, Form, Route
from cornhill.model.commands import SpendLink
from cornhill.model.policies import Action
from cornhill.model.records import Role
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
        ]

    def get_session(self, call: Call) -> SessionReport:
        """Who the caller is, what the policies allow them, and where one can sign in."""
        venue, request, principal = self._venue, call.request, Principal()
        if AUTHORIZATION in request.headers:
            token, certificate = bearer_token(request), client_certificate(request)
            principal = venue.callers.identify(token, None, certificate).rights.principal
        return SessionReport(
            venue=venue.name,
            subject=principal.subject or None,
            roles=sorted(principal.roles),
            actions=self._allowed(principal),
            providers=self._sign_on.offers(),
        )

    def spend_link(self, call: Call, body: LinkGrant) -> Tokens:
        """Exchange a sign-in link's secret for a token, once."""
        link = read_link(self._venue.keyring, body.link)
        self._venue.operate(SpendLink(link.sub, link.jti))
        certificate = client_certificate(call.request)
        token = self._venue.issuer.issue(link.sub, link.roles, link.seconds, certificate)
        return Tokens(token, link.seconds)

    async def exchange_code(self, call: Call, body: CodeGrant) -> Tokens:
        """Exchange an OpenID provider's authorization code, and its PKCE verifier, for tokens."""
        return await self._relay("authorization_code", body)

    async def refresh_session(self, call: Call, body: RefreshGrant) -> Tokens:
        """Exchange an OpenID provider's refresh token for new tokens."""
        return await self._relay("refresh_token", body)

    async def _relay(self, grant_type: str, body: Form) -> Tokens:
        fields = structs.asdict(body)
        issuer = fields.pop("issuer")
        return await self._sign_on.exchange(issuer, fields | {"grant_type": grant_type})

    def _decide(self, principal: Principal) -> list[Action]:
        """Only rehearsed, so that asking records no denial."""
        rehearse = self._venue.policies.rehearse
        return [action for action in Action if rehearse(principal, action, None, {}).allows]
