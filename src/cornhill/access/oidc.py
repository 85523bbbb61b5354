"""Tokens of outside issuers, checked offline against the keys that those publish.

An outside subject is `issuer|sub`, both as a trader and as a connection. No issuer, built-in
subject or key id holds a `|`, so it is never anybody else's.
"""

import asyncio
from collections.abc import Iterable
from functools import lru_cache, partial
from weakref import WeakSet

import jwt
import msgspec
from msgspec import Struct, field

from cornhill.access.callers import Callers
from cornhill.access.providers import Provider
from cornhill.access.sign_on import SignOn
from cornhill.access.tokens import Claims, Confirmation
from cornhill.model.codes import Code
from cornhill.model.inputs import Text
from cornhill.model.records import Role
from cornhill.model.refusals import refusal

CACHED_SIGNERS = 4096
SKEW_SECONDS = 30
"""How far an issuer's clock may run ahead. It does not lengthen a token's life."""


class RealmAccess(Struct):
    roles: list[str] = []


class OutsideClaims(Struct):
    sub: Text
    exp: float
    realm_access: RealmAccess = field(default_factory=RealmAccess)
    cnf: Confirmation | None = None


class OutsideIssuers:
    def __init__(self, issuers: Iterable[str], client_id: str) -> None:
        """`client_id` is the one that the console signs in as."""
        self.providers = {issuer: Provider(issuer, self._forget_tokens) for issuer in issuers}
        self.sign_on = SignOn(self.providers, client_id)
        self._trusting: WeakSet[Callers] = WeakSet()
        self._signer = lru_cache(CACHED_SIGNERS)(self._claimed_signer)

    def vouch_to(self, callers: Callers, audience: str) -> None:
        """Have one environment accept these issuers' tokens for `audience`."""
        self._trusting.add(callers)
        callers.verify_outside = partial(self._verify, audience)

    async def follow(self, seconds: float) -> None:
        await asyncio.gather(*(provider.follow(seconds) for provider in self.providers.values()))

    async def prepare_for(self, token: str) -> None:
        """Wait for the token's key, if that is new. Checking a token never waits."""
        provider, key_id = self._signer(token)
        if provider is not None and key_id not in provider.keys:
            await provider.look_for(key_id)

    def _verify(self, audience: str, token: str) -> Claims | None:
        """None if it does not claim to be from any of these issuers."""
        provider, key_id = self._signer(token)
        if provider is None:
            return None
        key = provider.keys.get(key_id)
        if key is None:
            detail = "its issuer does not publish the token's key, or cannot be reached"
            raise refusal(Code.UNAUTHENTICATED, detail)
        try:
            return _claims(token, key, provider.issuer, audience)
        except (jwt.PyJWTError, msgspec.ValidationError) as error:
            detail = f"the token is no good for the audience {audience}: {error}"
            raise refusal(Code.UNAUTHENTICATED, detail[:300]) from None

    def _claimed_signer(self, token: str) -> tuple[Provider | None, str | None]:
        try:
            unverified = jwt.decode_complete(token, options={"verify_signature": False})
        except (jwt.InvalidTokenError, UnicodeError):
            return None, None
        issuer = str(unverified["payload"].get("iss"))
        return self.providers.get(issuer), unverified["header"].get("kid")

    def _forget_tokens(self) -> None:
        for callers in self._trusting:
            callers.forget_tokens()


def _claims(token: str, key: jwt.PyJWK, issuer: str, audience: str) -> Claims:
    """The key says which algorithm holds, never the token."""
    fields = jwt.decode(
        token,
        key,
        [key.algorithm_name],
        options={"enforce_minimum_key_length": True},
        audience=audience,
        issuer=issuer,
        leeway=SKEW_SECONDS,
    )
    claims = msgspec.convert(fields, OutsideClaims)
    subject = msgspec.convert(f"{issuer}|{claims.sub}", Text)  # so that an operator can name it
    roles = frozenset(role for role in Role if role in claims.realm_access.roles)
    return Claims(sub=subject, roles=roles, exp=int(claims.exp), cnf=claims.cnf)
