"""An OpenID provider's signing keys, found by discovery and kept fresh.

The keys change only when the provider publishes others: through an outage the last ones hold.
"""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

import aiohttp
import jwt
import msgspec
import structlog
from msgspec import Struct

from cornhill.access.addresses import is_loopback
from cornhill.model.errors import CornhillError

ALGORITHMS = frozenset(
    {"EdDSA", *(f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512))}
)
"""Asymmetric only: with any other, whoever can check a token can forge one."""
FETCH_SECONDS = 5.0
COOL_DOWN_SECONDS = 5.0
"""Anyone can send an unknown key id, so that causes a fetch at most this often."""
MAX_DOCUMENT_BYTES = 1 << 20

Document = TypeVar("Document")

log = structlog.get_logger()


class Discovery(Struct):
    issuer: str
    jwks_uri: str
    authorization_endpoint: str = ""
    token_endpoint: str = ""
    revocation_endpoint: str = ""


class KeySet(Struct):
    keys: list[dict[str, Any]]


class Provider:
    def __init__(self, issuer: str, on_change: Callable[[], None]) -> None:
        if "|" in issuer or not is_secure(issuer):
            raise CornhillError(
                f"the issuer {issuer} must be an https URL without '|', or http on loopback"
            )
        self.issuer = issuer
        self.keys: dict[str | None, jwt.PyJWK] = {}
        self.discovery: Discovery | None = None
        self._on_change = on_change
        self._published: KeySet | None = None
        self._fetching: asyncio.Task[None] | None = None
        self._asked_at = -math.inf

    async def follow(self, seconds: float) -> None:
        """Fetch the keys now and then every `seconds`, which is how a withdrawal is noticed."""
        while True:
            await self._fetch_once()
            await asyncio.sleep(seconds)

    async def look_for(self, key_id: str | None) -> None:
        """Give a key that has just been published the chance to arrive."""
        if key_id not in self.keys and self._fetching is not None:
            await asyncio.shield(self._fetching)
        if key_id not in self.keys and time.monotonic() - self._asked_at >= COOL_DOWN_SECONDS:
            self._asked_at = time.monotonic()
            await self._fetch_once()

    async def _fetch_once(self) -> None:
        if self._fetching is None or self._fetching.done():
            self._fetching = asyncio.create_task(self._refresh())
        await asyncio.shield(self._fetching)

    async def _refresh(self) -> None:
        try:
            async with asyncio.timeout(FETCH_SECONDS), aiohttp.ClientSession() as session:
                published = await self._fetch(session)
        except Exception as error:  # whatever it sends, the next fetch must still happen
            cause = str(error) or "it did not answer in time"
            log.warning("cannot fetch the issuer's keys", issuer=self.issuer, cause=cause)
            return
        if published != self._published:
            self._published, self.keys = published, _signing_keys(published)
            self._on_change()
            log.info("the issuer's keys changed", issuer=self.issuer, key_ids=list(self.keys))

    async def _fetch(self, session: aiohttp.ClientSession) -> KeySet:
        url = f"{self.issuer.removesuffix('/')}/.well-known/openid-configuration"
        found = await _get(session, url, Discovery)
        if found.issuer != self.issuer:
            raise CornhillError(f"it calls itself {found.issuer}: give exactly that as the issuer")
        schemes = ("https", urlsplit(self.issuer).scheme)
        if not is_secure(found.jwks_uri) or urlsplit(found.jwks_uri).scheme not in schemes:
            raise CornhillError(f"its keys are at {found.jwks_uri}: serve them over https")
        self.discovery = found
        return await _get(session, found.jwks_uri, KeySet)


async def _get(session: aiohttp.ClientSession, url: str, cls: type[Document]) -> Document:
    async with session.get(url, allow_redirects=False) as response:
        if response.status != 200:
            raise CornhillError(f"{url} answered {response.status}")
        return msgspec.json.decode(await read_document(response), type=cls)


async def read_document(response: aiohttp.ClientResponse) -> bytes:
    try:
        await response.content.readexactly(MAX_DOCUMENT_BYTES + 1)
    except asyncio.IncompleteReadError as whole:
        return whole.partial
    raise aiohttp.ClientError(f"{response.url} answered with over {MAX_DOCUMENT_BYTES} bytes")


def _signing_keys(published: KeySet) -> dict[str | None, jwt.PyJWK]:
    """A key of another use or an unknown kind is passed over (RFC 7517, 5)."""
    keys = {}
    for fields in published.keys:
        with suppress(jwt.PyJWTError, ValueError, TypeError, KeyError, NotImplementedError):
            key = jwt.PyJWK(fields)
            if key.algorithm_name in ALGORITHMS and key.public_key_use in (None, "sig"):
                keys[key.key_id] = key
    return keys


def is_secure(url: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.hostname:
            return parts.scheme == "https" or (
                parts.scheme == "http" and is_loopback(parts.hostname)
            )
    return False
