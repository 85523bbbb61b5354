"""From a bearer token to a caller. A token is verified once; expiry and revocation every time."""

import re
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache

from cornhill.access.policies import Policies, Rights
from cornhill.access.questions import Principal
from cornhill.access.rates import Guard, RateGuards
from cornhill.access.tokens import Claims, Issuer
from cornhill.model.codes import Code
from cornhill.model.definition import Limit, Scope
from cornhill.model.records import ApiKey, Role, SignIn, account_id
from cornhill.model.refusals import refusal

CACHED_CALLERS = 65_536

_LABEL = re.compile(r"[A-Za-z0-9_-]{1,64}")


@dataclass(slots=True)
class Caller:
    trader: str
    label: str
    account: str
    connection: str
    rights: Rights
    key_id: str | None
    link_id: str | None
    expires_at: int
    certificate: str | None
    """The thumbprint of the client certificate that the token is bound to."""
    orders: Guard
    cancels: Guard


class Callers:
    def __init__(
        self,
        issuer: Issuer,
        keys: Mapping[str, ApiKey],
        records: Mapping[tuple[str, str], object],
        customer_of: Callable[[str], str],
        policies: Policies,
    ) -> None:
        """`keys` and `records` are the venue's own tables."""
        self.verify_outside: Callable[[str], Claims | None] = lambda _: None
        self._issuer = issuer
        self._keys = keys
        self._records = records
        self._customer_of = customer_of
        self._policies = policies
        self._guards = RateGuards()
        self._verified = lru_cache(CACHED_CALLERS)(self._verify)

    def identify(self, token: str, label: str | None, certificate: str | None = None) -> Caller:
        """`certificate` is the thumbprint of the one that the connection presents."""
        caller = self._verified(token, label)
        if caller.certificate is not None and caller.certificate != certificate:
            raise refusal(
                Code.UNAUTHENTICATED, "present the certificate that the token is bound to"
            )
        if caller.expires_at <= time.time():
            raise refusal(Code.UNAUTHENTICATED, "the token has expired: get a new one")
        if caller.key_id is not None:
            self._key(caller.key_id)
        elif (id := caller.link_id) and self._records.get(("sign_in", id)) == SignIn(id, True):
            raise refusal(Code.UNAUTHENTICATED, "the token has been signed out: sign in again")
        return caller

    def set_limits(self, limits: Iterable[Limit]) -> None:
        self._guards.resize(limits)
        self._verified.cache_clear()

    def forget_tokens(self) -> None:
        """Have each verified again at its next use."""
        self._verified.cache_clear()

    def forget_key(self, key_id: str) -> None:
        self._guards.forget(Scope.CONNECTION, key_id)

    def _verify(self, token: str, label: str | None) -> Caller:
        claims = self.verify_outside(token) or self._issuer.verify(token)
        if label is not None and not _LABEL.fullmatch(label):
            raise refusal(Code.MALFORMED, "an account's label is 1 to 64 letters, digits, - and _")
        if claims.client_id is not None:
            own = self._key(claims.client_id).label
            if label not in (None, own):
                raise refusal(Code.FORBIDDEN, f"this key is for the account labelled {own} only")
            label = own
        label = label or "main"
        account, connection = account_id(claims.sub, label), claims.client_id or claims.sub
        ids = {Scope.CONNECTION: connection, Scope.TRADER: claims.sub, Scope.ACCOUNT: account}
        if customer := self._customer_of(claims.sub):
            ids[Scope.CUSTOMER] = customer
        is_bot = Role.BOT in claims.roles
        principal = self._principal(claims, customer, label)
        return Caller(
            trader=principal.subject,
            label=label,
            account=account,
            connection=connection,
            rights=Rights(self._policies, principal),
            key_id=claims.client_id,
            link_id=claims.sid,
            expires_at=claims.exp,
            certificate=claims.cnf.certificate if claims.cnf else None,
            orders=self._guards.guard("orders", ids, is_bot),
            cancels=self._guards.guard("cancels", ids, is_bot),
        )

    def _principal(self, claims: Claims, customer: str, label: str) -> Principal:
        principal = Principal(claims.sub, claims.roles, customer, label)
        if claims.client_id is not None:
            key = self._key(claims.client_id)
            scopes = None if key.scopes is None else frozenset(key.scopes)
            dropped = frozenset(key.dropped_roles)
            return principal._replace(is_key=True, scopes=scopes, dropped_roles=dropped)
        if claims.recovery and "|" not in claims.sub:  # only an outside issuer's subject has one
            return Principal(f"recovery|{claims.sub}", is_recovery=True)
        return principal

    def _key(self, key_id: str) -> ApiKey:
        key = self._keys.get(key_id)
        if key is None:
            raise refusal(Code.UNAUTHENTICATED, "the token's API key has been revoked")
        return key
