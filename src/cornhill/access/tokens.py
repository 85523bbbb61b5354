"""The built-in issuer of bearer tokens. Expiry is in real time, whatever the exchange's clock."""

import re
import time
from collections.abc import Iterable

import jwt
import msgspec
from msgspec import Struct

from cornhill.access.keyring import Keyring
from cornhill.model.codes import Code
from cornhill.model.errors import CornhillError
from cornhill.model.records import ApiKey, Role
from cornhill.model.refusals import refusal

ISSUER = "cornhill"
ALGORITHM = "HS256"
KEY_TOKEN_SECONDS = 3600

_SUBJECT = re.compile(r"[^|\x00-\x1f\x7f\ud800-\udfff]{1,128}")


class Claims(Struct, frozen=True):
    sub: str
    roles: frozenset[Role]
    exp: int
    client_id: str | None = None
    """The API key that the token was issued to."""


class Issuer:
    def __init__(self, keyring: Keyring) -> None:
        self._key = keyring.signing_key
        self._audience = keyring.id[:16].hex()

    def issue(
        self, subject: str, roles: Iterable[Role], seconds: int, key_id: str | None = None
    ) -> str:
        if not _SUBJECT.fullmatch(subject):
            raise CornhillError("a subject is 1 to 128 characters on one line, without '|'")
        claims = {
            "iss": ISSUER,
            "aud": self._audience,
            "sub": subject,
            "roles": sorted(set(roles)),
            "exp": int(time.time()) + seconds,
        }
        if key_id is not None:
            claims["client_id"] = key_id
        return jwt.encode(claims, self._key, ALGORITHM)

    def issue_to_key(self, key: ApiKey) -> str:
        return self.issue(key.trader, key.roles, KEY_TOKEN_SECONDS, key.id)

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
