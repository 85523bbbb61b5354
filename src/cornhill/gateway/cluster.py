"""Which node answers a request. Any answers what is public; all else goes to the leader.

A node of its own is always the leader, and nothing here costs it anything.
"""

from collections.abc import Awaitable
from typing import TYPE_CHECKING, Any

import structlog
from aiohttp import web
from msgspec import Struct

from cornhill.gateway.messages import encode
from cornhill.gateway.rest.keys import TOKEN_PATH
from cornhill.gateway.rest.routing import Call, Fields, Route
from cornhill.model.codes import Code
from cornhill.model.inputs import Text
from cornhill.model.policies import Action
from cornhill.model.refusals import refusal

if TYPE_CHECKING:
    from cornhill.venue.leadership import Leadership

HANDOVER_PATH = "/v1/admin/handover"
_ABOUT_THE_NODE = ("/v1/health", "/openapi.json", "/metrics", "/v1/admin/status")
_PUBLIC_BUT_THE_LEADERS = (
    "/v1/quotes",
    "/v1/indices/{name}/chain",
    "/v1/session/link",
    "/v1/session/end",
)
"""They show what is never journalled, or run a command."""

log = structlog.get_logger()


class Elsewhere(Exception):
    """Nothing was done, and the leader at `url` should be asked."""

    def __init__(self, url: str) -> None:
        self.url = url

    def redirect(self, request: web.BaseRequest) -> web.Response:
        headers = {"Location": f"{self.url}{request.rel_url}", "Content-Type": "application/json"}
        response = web.Response(status=307, headers=headers, body=encode(Leader(self.url)))
        response.force_close()  # this node may be about to stop
        return response


class Usher:
    def __init__(self, leadership: "Leadership") -> None:
        self._leadership = leadership

    async def admit(self, route: Route) -> None:
        """Raises `Elsewhere` or `Refusal` unless this node can answer, as of the return."""
        if self._leadership.is_leading() or route.path.startswith(_ABOUT_THE_NODE):
            return
        if not route.is_public or route.path.startswith(_PUBLIC_BUT_THE_LEADERS):
            await self.require_leader()
        elif route.path == TOKEN_PATH:  # its key may have just been made, or revoked
            await self._leadership.catch_up()
        else:
            await self.require_current()

    async def require_leader(self) -> None:
        if (url := await self._leadership.find_leader()) is not None:
            raise Elsewhere(url)

    async def require_current(self) -> None:
        if not self._leadership.is_current:
            await self._leadership.catch_up()

    async def finish(self, route: Route, answer: Awaitable[Any]) -> Any:
        """An order's command runs at once. An operator's may wait, so a handover waits for it."""
        if route.method == "GET" or route.needs_account or route.path == HANDOVER_PATH:
            return await answer
        self._leadership.operations += 1
        try:
            return await answer
        finally:
            self._leadership.operations -= 1


class Handover(Fields, kw_only=True):
    to: Text | None = None
    """A follower's advertised address. By default, the one that leads fewest environments."""


class Leader(Struct):
    leader: str


def handover_route(leadership: "Leadership | None") -> Route:
    async def hand_over(call: Call, body: Handover) -> Leader:
        """Pass the environment's lease to a follower, once every order in hand is answered."""
        if leadership is None:
            raise refusal(Code.WRONG_SETTING, "this node is not part of a cluster")
        log.info("a handover was asked for", environment=call.venue.name, actor=call.caller.trader)
        return Leader(await leadership.hand_over(body.to))

    return Route("POST", HANDOVER_PATH, Action.VENUE_WRITE, hand_over, reflects_state=False)
