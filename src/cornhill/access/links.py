"""One-time sign-in links. Whoever holds the master key makes one, with no server involved.

The secret is in the link's fragment, which a browser never sends, so no log or Referer has it.
It is not a bearer token: its audience is another. The journal remembers that it was spent.
"""

import secrets
import time
from collections.abc import Iterable

import jwt
import msgspec

from cornhill.access.keyring import Keyring
from cornhill.access.tokens import ALGORITHM, Link, checked_subject
from cornhill.model.codes import Code
from cornhill.model.records import Role
from cornhill.model.refusals import refusal

AUDIENCE = "link"
LINK_SECONDS = 900


def new_link(keyring: Keyring, url: str, subject: str, roles: Iterable[Role], seconds: int) -> str:
    link = Link(secrets.token_hex(8), checked_subject(subject), sorted(set(roles)), seconds)
    claims = msgspec.to_builtins(link) | {"aud": AUDIENCE, "exp": int(time.time()) + LINK_SECONDS}
    return f"{url.rstrip('/')}/#link={jwt.encode(claims, keyring.signing_key, ALGORITHM)}"


def read_link(keyring: Keyring, secret: str) -> Link:
    try:
        claims = jwt.decode(secret, keyring.signing_key, [ALGORITHM], audience=AUDIENCE)
    except jwt.ExpiredSignatureError:
        raise refusal(Code.UNAUTHENTICATED, "the link has expired: make a new one") from None
    except (jwt.InvalidTokenError, UnicodeError):
        raise refusal(Code.UNAUTHENTICATED, "the link is cut short, or another venue's") from None
    return msgspec.convert(claims, Link)
