"""The console as a public OpenID client: the authorization code flow, with PKCE.

The page keeps the verifier and the tokens. It may talk to no other host, so its requests to a
provider's endpoints go through here, and nothing of them is kept.
"""

import asyncio
from collections.abc import Callable, Mapping
from typing import TypeVar

import aiohttp
import msgspec
from msgspec import Struct

from cornhill.access.providers import FETCH_SECONDS, Provider, is_secure, read_document
from cornhill.model.codes import Code
from cornhill.model.refusals import refusal

MAX_EXCHANGES = 16
"""Anyone can ask for one, so only this many wait on providers at once."""

Answer = TypeVar("Answer")


class Offer(Struct):
    """Where to send a browser to sign in."""

    issuer: str
    client_id: str
    authorization_endpoint: str


class Tokens(Struct, omit_defaults=True):
    access_token: str
    expires_in: int | None = None
    refresh_token: str | None = None


class _Denial(Struct):
    error: str


_read_tokens = msgspec.json.Decoder(Tokens).decode


class SignOn:
    def __init__(self, providers: Mapping[str, Provider], client_id: str) -> None:
        self._providers = providers
        self._client_id = client_id
        self._exchanges = asyncio.Semaphore(MAX_EXCHANGES)

    def offers(self) -> list[Offer]:
        """Of the providers that have been reached, and have both endpoints."""
        return [
            Offer(issuer, self._client_id, found.authorization_endpoint)
            for issuer, provider in self._providers.items()
            if (found := provider.discovery)
            and is_secure(found.authorization_endpoint)
            and is_secure(found.token_endpoint)
        ]

    async def exchange(self, issuer: str, grant: Mapping[str, str]) -> Tokens:
        """The access token is not judged here, but at each use, like any other."""
        return await self._relay(issuer, "token_endpoint", grant, _read_tokens)

    async def revoke(self, issuer: str, refresh_token: str) -> None:
        """RFC 7009."""
        form = {"token": refresh_token, "token_type_hint": "refresh_token"}
        await self._relay(issuer, "revocation_endpoint", form, bytes)

    async def _relay(
        self, issuer: str, endpoint: str, form: Mapping[str, str], read: Callable[[bytes], Answer]
    ) -> Answer:
        if issuer not in self._providers:
            raise refusal(Code.NOT_FOUND, "this venue trusts no such issuer")
        url = getattr(self._providers[issuer].discovery, endpoint, "")
        if not is_secure(url):
            raise refusal(Code.RISK_UNAVAILABLE, f"{issuer} has not named a secure {endpoint}")
        if self._exchanges.locked():
            raise refusal(Code.RATE_LIMITED, "too many people are signing in: try again")
        try:
            async with self._exchanges, asyncio.timeout(FETCH_SECONDS):
                return read(await _post(url, {**form, "client_id": self._client_id}))
        except (TimeoutError, aiohttp.ClientError, msgspec.DecodeError):
            raise refusal(Code.RISK_UNAVAILABLE, f"{issuer} did not answer: try again") from None


async def _post(url: str, form: Mapping[str, str]) -> bytes:
    async with (
        aiohttp.ClientSession() as session,
        session.post(url, data=form, allow_redirects=False) as response,
    ):
        body = await read_document(response)
    if response.status in (400, 401):
        error = msgspec.json.decode(body, type=_Denial).error
        raise refusal(Code.UNAUTHENTICATED, f"the provider said {error[:100]}")
    if response.status != 200:
        raise aiohttp.ClientError(response.status)
    return body
