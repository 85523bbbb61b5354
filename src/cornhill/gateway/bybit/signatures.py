"""From a signature to a caller. A key acts under a token of its own, as it does over REST.

Signatures are compared in constant time, and expire by the real clock whatever the venue's is.
"""

import hashlib
import hmac
import re
import time
from typing import Final, NamedTuple

from aiohttp import web
from multidict import istr

from cornhill.access.callers import Caller
from cornhill.access.tokens import KEY_TOKEN_SECONDS
from cornhill.gateway.bybit.codes import WRONG_SIGNATURE, WRONG_TIME, unproven
from cornhill.gateway.bybit.replays import Replays
from cornhill.model.codes import Code
from cornhill.model.entries import Event
from cornhill.model.records import Audit
from cornhill.model.refusals import refusal
from cornhill.venue.venue import Venue

KEY: Final = istr("X-BAPI-API-KEY")
SIGNATURE: Final = istr("X-BAPI-SIGN")
TIMESTAMP: Final = istr("X-BAPI-TIMESTAMP")
WINDOW: Final = istr("X-BAPI-RECV-WINDOW")

USUAL_WINDOW_MS: Final = 5_000
MAX_WINDOW_MS: Final = 60_000
"""No signature is good for longer, whatever it asks."""
MAX_AHEAD_MS: Final = 1_000
"""How far a client's clock may run ahead of ours."""

_is_milliseconds: Final = re.compile("[0-9]{1,15}").fullmatch


def real_ms() -> int:
    return time.time_ns() // 1_000_000


class Credentials(NamedTuple):
    keyed: hmac.HMAC
    token: str
    renew_at: float


class Signatures:
    def __init__(self, venue: Venue) -> None:
        self._venue = venue
        self._known: dict[str, Credentials] = {}  # by key
        self._replays = Replays()
        venue.publisher.observers.append(self._observe)

    def of_request(self, request: web.BaseRequest, body: bytes) -> Caller:
        headers = request.headers
        key_id, stamp = headers.get(KEY, ""), headers.get(TIMESTAMP, "")
        window, signature = headers.get(WINDOW, ""), headers.get(SIGNATURE, "")
        credentials = self.credentials(key_id)
        sent_ms = _milliseconds(stamp, TIMESTAMP)
        window_ms = _milliseconds(window, WINDOW) if window else USUAL_WINDOW_MS
        is_read = request.method == "GET"
        if is_read:
            body = request.raw_path.partition("?")[2].encode(errors="replace")
        _verify(credentials, f"{stamp}{key_id}{window}".encode() + body, signature)
        now_ms = real_ms()
        age_ms, window_ms = now_ms - sent_ms, min(window_ms, MAX_WINDOW_MS)
        if not -MAX_AHEAD_MS <= age_ms <= window_ms:
            detail = f"the timestamp is {age_ms} ms old, and must be from -{MAX_AHEAD_MS} to "
            raise unproven(WRONG_TIME, f"{detail}{window_ms}: set your clock by market/time")
        caller = self._venue.callers.identify(credentials.token, None)
        if not is_read:
            self._replays.admit(caller.trader, signature, sent_ms + window_ms, now_ms)
        return caller

    def of_login(self, key_id: str, expires: str, signature: str) -> Caller:
        credentials = self.credentials(key_id)
        left_ms = _milliseconds(expires, "expires") - real_ms()
        _verify(credentials, f"GET/realtime{expires}".encode(), signature)
        if not 0 < left_ms <= MAX_WINDOW_MS:
            detail = f"expires is {left_ms} ms from now, and must be from 1 to {MAX_WINDOW_MS}"
            raise unproven(WRONG_TIME, detail)
        return self.caller(key_id)

    def caller(self, key_id: str) -> Caller:
        """For a key that has proved itself. Raises `Refusal` once it is revoked."""
        return self._venue.callers.identify(self.credentials(key_id).token, None)

    def credentials(self, key_id: str) -> Credentials:
        venue = self._venue
        key = venue.state.keys.get(key_id)
        if key is None:
            raise refusal(Code.UNAUTHENTICATED, "the API key is missing, unknown or revoked")
        known = self._known.get(key_id)
        if known is None or known.renew_at <= time.time():
            known = self._known[key_id] = Credentials(
                hmac.new(venue.keyring.secret(key).encode(), digestmod=hashlib.sha256),
                venue.issuer.issue_to_key(key),
                time.time() + KEY_TOKEN_SECONDS / 2,
            )
        return known

    def _observe(self, event: Event) -> None:
        if isinstance(event, Audit) and event.kind == "key":
            self._known.pop(event.key, None)


def _verify(credentials: Credentials, message: bytes, signature: str) -> None:
    expected = credentials.keyed.copy()
    expected.update(message)
    if not signature.isascii() or not hmac.compare_digest(expected.hexdigest(), signature):
        raise unproven(WRONG_SIGNATURE, "the signature is wrong: check the secret")


def _milliseconds(text: str, name: str) -> int:
    if not _is_milliseconds(text):
        raise unproven(WRONG_TIME, f"{name} must be a whole number of milliseconds")
    return int(text)
