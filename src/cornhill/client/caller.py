"""Gets one request answered: by whichever node will, with a valid token, within a deadline.

Once an attempt may have had an effect, the call ends with the exchange's verdict or with
`OutcomeUnknown`, and never with an error that says nothing happened.
"""

import random
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import count
from ssl import SSLContext
from typing import NamedTuple, TypedDict

import msgspec

from cornhill.client.addresses import Address, Addresses
from cornhill.client.errors import OutcomeUnknown, Unreachable
from cornhill.model.codes import Code
from cornhill.model.errors import CornhillError
from cornhill.model.numbers import plain
from cornhill.model.refusals import Refusal
from cornhill.model.reports import Problem

FIRST_PAUSE_SECONDS = 0.05
LONGEST_PAUSE_SECONDS = 1.0

_VERDICTS = (404, 409, 422)
"""These come from the core, which knows of earlier attempts. Other refusals never reach it."""

encode = msgspec.json.Encoder(decimal_format=plain).encode
_spread = random.Random()  # of its own, so that a user's seeded stream is left alone


class Options(TypedDict, total=False):
    token: str | Callable[[], str]
    """A bearer token, or a function that gives a new one whenever the last is refused."""
    key: tuple[str, str]
    """An API key's id and secret. Its tokens are fetched and renewed as needed."""
    account: str
    """The account's label."""
    timeout: float
    """The seconds that one attempt waits for its answer."""
    patience: float
    """The seconds after which a call begins no new attempt."""
    tls: SSLContext
    """For a private authority, or a client certificate."""


class Effect(Enum):
    NONE = auto()
    ONCE = auto()  # however often the request is sent
    EACH_TIME = auto()


@dataclass(slots=True)
class Call:
    method: str
    path: str
    body: bytes | None
    effect: Effect
    deadline: float
    is_in_doubt: bool = False
    """Whether an attempt whose answer was lost may have had its effect."""


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    """Found by lower-case name."""
    body: bytes


class Silence(NamedTuple):
    """An attempt that got no reply."""

    cause: Exception
    was_sent: bool


Send = Callable[[Address, Call, Mapping[str, str]], Awaitable[Reply | Silence]]


class Caller:
    def __init__(
        self,
        urls: str | Sequence[str],
        options: Options,
        send: Send,
        sleep: Callable[[float], Awaitable[None]],
    ) -> None:
        if unknown := options.keys() - Options.__optional_keys__:
            raise TypeError(f"a client takes no option {', '.join(sorted(unknown))}")
        self.timeout = options.get("timeout", 10.0)
        self.tls = options.get("tls")
        self.sleep = sleep
        self.patience = options.get("patience", 30.0)
        self._send = send
        self._addresses = Addresses(urls)
        self._key, self._token = options.get("key"), options.get("token")
        self._can_renew = self._key is not None or callable(self._token)
        self._headers = {"Content-Type": "application/json"}
        if "account" in options:
            self._headers["X-Cornhill-Account"] = options["account"]
        if isinstance(self._token, str):
            self._bear(self._token)

    def prepare(self, method: str, path: str, body: object, effect: Effect) -> Call:
        content = None if body is None else body if isinstance(body, bytes) else encode(body)
        return Call(method, path, content, effect, time.monotonic() + self.patience)

    async def run(self, call: Call, send: Send | None = None) -> bytes:
        """The body of the answer. A WebSocket passes its own way to `send`."""
        try:
            return await self._authenticated(call, send or self._send)
        except CornhillError as error:
            is_verdict = isinstance(error, Refusal) and error.problem.status in _VERDICTS
            if call.is_in_doubt and not is_verdict:
                raise outcome_unknown(call, error) from error
            raise

    async def _authenticated(self, call: Call, send: Send) -> bytes:
        if not self._can_renew:
            return await self._persist(call, send, self._headers)
        if "Authorization" in self._headers:
            try:
                return await self._persist(call, send, self._headers)
            except Refusal as refused:
                if refused.problem.code is not Code.UNAUTHENTICATED:
                    raise
        self._bear(self._token() if callable(self._token) else await self._fetch_token(call))
        return await self._persist(call, send, self._headers)

    async def _fetch_token(self, call: Call) -> str:
        assert self._key is not None
        id, secret = self._key
        grant = {"grant_type": "client_credentials", "client_id": id, "client_secret": secret}
        fetch = Call("POST", "/v1/token", encode(grant), Effect.NONE, call.deadline)
        answer = await self._persist(fetch, self._send, {"Content-Type": "application/json"})
        return str(msgspec.json.decode(answer)["access_token"])

    def _bear(self, token: str) -> None:
        self._headers = self._headers | {"Authorization": f"Bearer {token.strip()}"}

    async def _persist(self, call: Call, send: Send, headers: Mapping[str, str]) -> bytes:
        """Try the addresses in turn, with a pause after each round and after each 429."""
        addresses, failures, wait = self._addresses, count(1), 0.0
        while True:
            address, reply = await self._attempt(call, send, headers)
            if isinstance(reply, Reply) and reply.status < 300:
                return reply.body
            error, may_have_happened, asked_wait = _judge(address, reply)
            if may_have_happened and call.effect is not Effect.NONE:
                call.is_in_doubt = True
            if isinstance(reply, Reply) and reply.status == 429:
                pause = asked_wait or LONGEST_PAUSE_SECONDS
            else:
                addresses.leave(address)
                rounds, tried = divmod(next(failures), len(addresses.given))
                wait = max(wait, asked_wait)
                pause, wait = (0.0, wait) if tried else (max(wait, _backoff(rounds)), 0.0)
            is_unsafe = call.is_in_doubt and call.effect is Effect.EACH_TIME
            if is_unsafe or time.monotonic() + pause >= call.deadline:
                raise error
            await self.sleep(pause)

    async def _attempt(
        self, call: Call, send: Send, headers: Mapping[str, str]
    ) -> tuple[Address, Reply | Silence]:
        """Ask the current node, and the leader if it points to one."""
        addresses, address = self._addresses, self._addresses.current
        reply = await send(address, call, headers)
        if isinstance(reply, Silence) or reply.status != 307:
            return address, reply
        leader = addresses.follow(_location(reply))
        return (address, reply) if leader is None else (leader, await send(leader, call, headers))


def outcome_unknown(call: Call, cause: object) -> OutcomeUnknown:
    return OutcomeUnknown(
        f"{call.method} {call.path} may or may not have happened, so look before you repeat it: "
        f"{cause}"
    )


def _judge(address: Address, reply: Reply | Silence) -> tuple[CornhillError, bool, float]:
    """A passing failure, whether it may have had an effect, and the wait that it asks for.

    Raises any failure that another attempt would only repeat.
    """
    if isinstance(reply, Silence):
        cause = str(reply.cause) or type(reply.cause).__name__
        return Unreachable(f"{address} did not answer: {cause}"), reply.was_sent, 0.0
    if reply.status == 307:
        fix = "if that is the leader, add it to the client's addresses"
        return Unreachable(f"{address} points to {_location(reply)[:200]}: {fix}"), False, 0.0
    header = reply.headers.get("retry-after", "")
    wait = float(header) if header.isdecimal() else 0.0
    try:
        problem = msgspec.json.decode(reply.body, type=Problem)
    except msgspec.DecodeError:  # as from a proxy
        text = f"{address} answered {reply.status} with {reply.body[:200]!r}"
        if reply.status != 429 and reply.status < 500:
            raise CornhillError(f"{text}: check that it is a Cornhill exchange") from None
        return Unreachable(text), reply.status != 429, wait
    if not is_passing(problem):
        raise Refusal(problem)
    if problem.code is Code.OUTCOME_UNKNOWN:
        return Unreachable(f"{address} could not confirm: {problem.detail}"), True, wait
    return Refusal(problem), False, problem.retry_after or wait


def is_passing(problem: Problem) -> bool:
    return problem.status in (429, 503)


def _location(reply: Reply) -> str:
    return reply.headers.get("location", "")


def _backoff(rounds: int) -> float:
    """Doubles each round. It is spread, so that clients do not all return at once."""
    longest = min(FIRST_PAUSE_SECONDS * 2.0 ** min(rounds - 1, 10), LONGEST_PAUSE_SECONDS)
    return longest * _spread.uniform(0.5, 1)
