"""The built-in issuer of bearer tokens. Expiry is in real time, whatever the exchange's clock."""

import re
import time
from collections.abc import Iterable, Mapping

import jwt
import msgspec
from msgspec import Struct, field

from cornhill.access.keyring import Keyring
from cornhill.model.codes import Code
from cornhill.model.errors import CornhillError
from cornhill.model.records import ApiKey, Role
from cornhill.model.refusals import refusal

ISSUER = "cornhill"
ALGORITHM = "HS256"
KEY_TOKEN_SECONDS = 3600
RECOVERY_SECONDS = 900

_SUBJECT = re.compile(r"[^|\x00-\x1f\x7f\ud800-\udfff]{1,128}")


class Confirmation(Struct, frozen=True, forbid_unknown_fields=True):
    """What the bearer must also hold. A token that asks for any other proof is refused."""

    certificate: str = field(name="x5t#S256")


class Claims(Struct, frozen=True):
    sub: str
    roles: frozenset[Role]
    exp: int
    client_id: str | None = None
    """The API key that the token was issued to."""
    recovery: bool = False
    """Its bearer holds the master key, and may repair the policies."""
    cnf: Confirmation | None = None
    sid: str | None = None
    """The sign-in link that it was given for."""


class Link(Struct, frozen=True):
    """The claims of a sign-in link."""

    jti: str
    sub: str
    roles: list[Role]
    seconds: int
    """How long the session that it opens will last."""


class Issuer:
    def __init__(self, keyring: Keyring) -> None:
        self._key = keyring.signing_key
        self._audience = keyring.id[:16].hex()

    def issue(
        self, subject: str, roles: Iterable[Role], seconds: int, certificate: str | None = None
    ) -> str:
        """With a certificate's thumbprint, the token works only for whoever presents that."""
        return self._sign({"sub": checked_subject(subject)}, roles, seconds, certificate)

    def issue_to_key(self, key: ApiKey, certificate: str | None = None) -> str:
        """A key's trader may be an outside subject."""
        names = {"sub": key.trader, "client_id": key.id}
        return self._sign(names, key.roles, KEY_TOKEN_SECONDS, certificate)

    def issue_for_link(self, link: Link, certificate: str | None) -> str:
        return self._sign({"sub": link.sub, "sid": link.jti}, link.roles, link.seconds, certificate)

    def issue_for_recovery(self, subject: str, certificate: str | None = None) -> str:
        names = {"sub": checked_subject(subject), "recovery": True}
        return self._sign(names, [], RECOVERY_SECONDS, certificate)

    def verify(self, token: str) -> Claims:
        try:
            claims = jwt.decode(
                token, self._key, [ALGORITHM], audience=self._audience, issuer=ISSUER
            )
        except jwt.ExpiredSignatureError:
            raise refusal(Code.UNAUTHENTICATED, "the token has expired: get a new one") from None
        except (jwt.InvalidTokenError, UnicodeError):
            raise refusal(Code.UNAUTHENTICATED, "this venue did not issue that token") from None
        return msgspec.convert(claims, Claims)

    def _sign(
        self,
        names: Mapping[str, object],
        roles: Iterable[Role],
        seconds: int,
        certificate: str | None,
    ) -> str:
        claims = {
            "iss": ISSUER,
            "aud": self._audience,
            **names,
            "roles": sorted(set(roles)),
            "exp": int(time.time()) + seconds,
        }
        if certificate is not None:
            claims["cnf"] = msgspec.to_builtins(Confirmation(certificate))
        return jwt.encode(claims, self._key, ALGORITHM)


def checked_subject(subject: str) -> str:
    if not _SUBJECT.fullmatch(subject):
        raise CornhillError("a subject is 1 to 128 characters on one line, without '|'")
    return subject
