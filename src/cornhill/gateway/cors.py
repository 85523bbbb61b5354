"""Which web pages may use the API from a browser: the server's own, and those on a list."""

import asyncio
import re
from collections.abc import Callable, Iterable
from functools import partial

from aiohttp import hdrs, web

from cornhill.model.codes import Code
from cornhill.model.errors import CornhillError
from cornhill.model.refusals import refusal

PUBLIC_SOCKET = "/v1/ws/market"

_ORIGIN = re.compile(r"https?://([a-z0-9._-]+|\[[0-9a-f:]+\])(:\d+)?")
_DEFAULT_PORT = re.compile(r"(?:(http://.*):80|(https://.*):443)")
_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST, PUT, PATCH, DELETE",
    "Access-Control-Max-Age": "600",
}


class Origins:
    def __init__(self, allowed: Iterable[str] = ()) -> None:
        self._allowed = frozenset(map(_as_browsers_send, allowed))

    def request_factory(self) -> Callable[..., web.BaseRequest] | None:
        """With an empty list, aiohttp's own will do."""
        if not self._allowed:
            return None
        request = type("Request", (_SharedRequest,), {"allowed": self._allowed})
        return partial(request, loop=asyncio.get_running_loop())

    def screen(self, request: web.BaseRequest, origin: str) -> web.Response | None:
        """Answer a preflight, refuse a foreign page what it must not have, or return None."""
        headers = request.headers
        is_preflight = request.method == "OPTIONS" and hdrs.ACCESS_CONTROL_REQUEST_METHOD in headers
        # A browser opens a socket for any page, whatever the answer's headers say.
        is_private_socket = hdrs.UPGRADE in headers and request.path != PUBLIC_SOCKET
        is_welcome = origin in self._allowed or _is_own(request, origin)
        if (is_preflight or is_private_socket) and not is_welcome:
            raise refusal(Code.FORBIDDEN, "this origin is not allowed: see --allow-origin")
        if not is_preflight:
            return None
        asked = headers.get(hdrs.ACCESS_CONTROL_REQUEST_HEADERS, "")
        names = ", ".join(re.findall(r"[A-Za-z0-9_-]+", asked))
        return web.Response(
            status=204, headers=_PREFLIGHT | {"Access-Control-Allow-Headers": names}
        )


class _SharedRequest(web.BaseRequest):
    """Marks its answer just before the headers are sent, which also catches a streamed one."""

    allowed: frozenset[str]

    async def _prepare_hook(self, response: web.StreamResponse) -> None:
        response.headers.add(hdrs.VARY, "Origin")
        origin = self.headers.get(hdrs.ORIGIN, "")
        if origin in self.allowed:
            response.headers[hdrs.ACCESS_CONTROL_ALLOW_ORIGIN] = origin
            response.headers[hdrs.ACCESS_CONTROL_EXPOSE_HEADERS] = "*"


def _is_own(request: web.BaseRequest, origin: str) -> bool:
    """A plain request may have come through a proxy that ended TLS."""
    host = request.headers.get(hdrs.HOST, "").lower()
    return origin == f"https://{host}" or (origin == f"http://{host}" and not request.secure)


def _as_browsers_send(text: str) -> str:
    origin = text.lower().removesuffix("/")
    if not _ORIGIN.fullmatch(origin):
        raise CornhillError(f"{text} is not an origin: give one like https://app.example.com")
    default = _DEFAULT_PORT.fullmatch(origin)
    return (default[1] or default[2]) if default else origin
