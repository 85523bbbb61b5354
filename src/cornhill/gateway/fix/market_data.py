"""MarketDataRequest: a snapshot of each book, then its trades and changed levels, in order.

Subscribers that ask for the same thing share a channel, which works out each message once.
"""

import time
from collections import Counter
from typing import NamedTuple

from cornhill.access.policies import Rights
from cornhill.model.codes import Code
from cornhill.model.policies import Action
from cornhill.model.refusals import Refusal, problem_report
from cornhill.model.reports import PriceLevel
from cornhill.model.streams import BookMessage, TradeMessage
from cornhill.venue.venue import Venue
from cornhill.wire.fix import tags
from cornhill.wire.fix.executions import explanation
from cornhill.wire.fix.fields import field
from cornhill.wire.fix.members import Member
from cornhill.wire.fix.message import Message

MAX_DEPTH = 100
MAX_PER_SYMBOL = 4
"""Of one connection's subscriptions."""

BID, OFFER, TRADE = "0", "1", "2"
_SNAPSHOT, _UNSUBSCRIBE = "0", "2"
_FULL_REFRESH = "0"
_NEW, _CHANGE, _DELETE = "0", "1", "2"


class View(NamedTuple):
    symbol: str
    depth: int | None
    types: frozenset[str]
    is_incremental: bool


class Channel:
    def __init__(self, venue: Venue, view: View) -> None:
        self.view = view
        self.subscribers: list[tuple[Member, str]] = []  # each with its MDReqID, as a field
        self._venue = venue
        self._feed = venue.publisher.market_data.feeds[view.symbol]
        self._shown = self._levels()
        self._is_stale = False

    def snapshot(self) -> str:
        entries = [
            f"269={side}\x01270={price}\x01271={quantity}\x01"
            for side, levels in self._levels().items()
            for price, quantity in levels.items()
        ]
        return f"55={self.view.symbol}\x01{_group(entries)}"

    def hear(self, message: object) -> None:
        if isinstance(message, TradeMessage) and TRADE in self.view.types:
            trade = f"278={message.trade_id}\x01{self._level(message.price, message.quantity)}"
            self._send("X", _group([f"279={_NEW}\x01269={TRADE}\x01{trade}"]))
        elif isinstance(message, BookMessage) and self.view.is_incremental:
            if entries := self._increments(message):
                self._send("X", _group(entries))
        elif isinstance(message, BookMessage) and not self._is_stale:
            self._is_stale = True
            self._venue.committer.before_sealing(self._refresh)

    def _increments(self, message: BookMessage) -> list[str]:
        changes: dict[str, list[PriceLevel]] = {BID: message.bids, OFFER: message.asks}
        if self.view.depth is not None:  # levels also leave the view, and come into it
            for side, levels in self._levels().items():
                shown = self._shown[side]
                changes[side] = [(price, "0") for price in shown if price not in levels]
                changes[side] += [level for level in levels.items() if level not in shown.items()]
        return [self._change(side, *level) for side in self._shown for level in changes[side]]

    def _change(self, side: str, price: str, quantity: str) -> str:
        shown = self._shown[side]
        if quantity == "0":
            action = _DELETE
            del shown[price]
        else:
            action = _CHANGE if price in shown else _NEW
            shown[price] = quantity
        return f"279={action}\x01269={side}\x01{self._level(price, quantity)}"

    def _refresh(self) -> None:
        """A whole book is costly, so it is sent once for each batch of commands."""
        self._is_stale = False
        if (levels := self._levels()) != self._shown:
            self._shown = levels
            self._send("W", self.snapshot())

    def _levels(self) -> dict[str, dict[str, str]]:
        sides = {BID: self._feed.bids, OFFER: self._feed.asks}
        view = self.view
        return {s: dict(depth.best(view.depth)) for s, depth in sides.items() if s in view.types}

    def _level(self, price: str, quantity: str) -> str:
        return f"55={self.view.symbol}\x01270={price}\x01271={quantity}\x01"

    def _send(self, msg_type: str, body: str) -> None:
        now_ns = time.time_ns()
        for member, request_id in self.subscribers:
            member.send(msg_type, request_id + body, now_ns)


class Subscriptions:
    """Those of one connection. They end with it."""

    def __init__(self, venue: Venue, channels: dict[View, Channel], member: Member) -> None:
        """`channels` are the environment's."""
        self._venue = venue
        self._channels = channels
        self._member = member
        self._joined: dict[str, list[Channel]] = {}  # by MDReqID, as a field

    def take(self, request: Message, rights: Rights, now_ns: int) -> None:
        request_id = field(tags.MD_REQ_ID, request.get(tags.MD_REQ_ID))
        kind = request.get(tags.SUBSCRIPTION_REQUEST_TYPE)
        if kind == _UNSUBSCRIBE:
            self._leave(request_id)
            return
        try:
            if request_id in self._joined:
                raise _Rejected("1", "this MDReqID (262) is in use")
            views = self._views(request, rights, kind != _SNAPSHOT)
        except _Rejected as rejected:
            why = f"281={rejected.reason}\x01{explanation(rejected.problem)}"
            self._member.send("Y", request_id + why, now_ns)
            return
        for view in views:
            channel = self._channels.get(view) or Channel(self._venue, view)
            self._member.send("W", request_id + channel.snapshot(), now_ns)
            if kind != _SNAPSHOT:
                self._join(request_id, channel)

    def check(self, rights: Rights) -> None:
        """Raises `Refusal` if the policies no longer allow one of them."""
        for channels in self._joined.values():
            for channel in channels:
                rights.require(Action.MARKETS_READ, channel.view.symbol)

    def end(self) -> None:
        for request_id in list(self._joined):
            self._leave(request_id)

    def _views(self, request: Message, rights: Rights, is_lasting: bool) -> list[View]:
        depth, symbols = int(request.get(tags.MARKET_DEPTH) or 0), _all(request, tags.SYMBOL)
        types = frozenset(_all(request, tags.MD_ENTRY_TYPE) or [BID, OFFER, TRADE])
        if not 0 <= depth <= MAX_DEPTH:
            raise _Rejected("5", f"MarketDepth (264) is 0 for all, or up to {MAX_DEPTH}")
        if request.get(tags.AGGREGATED_BOOK) == "N":
            raise _Rejected("7", "books are by price level: leave out AggregatedBook (266)")
        if not types <= {BID, OFFER, TRADE}:
            raise _Rejected("8", "MDEntryType (269) is 0, 1 or 2")
        counts = Counter(each.view.symbol for found in self._joined.values() for each in found)
        for symbol in symbols or [""]:
            if symbol not in self._venue.markets:
                raise _Rejected("0", f"there is no market {symbol[:64]}", Code.UNKNOWN_SYMBOL)
            try:
                rights.require(Action.MARKETS_READ, symbol)
            except Refusal as refused:
                raise _Rejected("3", refused.problem.detail, refused.problem.code) from None
            if is_lasting and counts[symbol] >= MAX_PER_SYMBOL:
                detail = f"a connection may subscribe to {symbol} {MAX_PER_SYMBOL} times at most"
                raise _Rejected("2", detail, Code.QUOTA_EXCEEDED)
        is_incremental = request.get(tags.MD_UPDATE_TYPE) != _FULL_REFRESH
        return [View(symbol, depth or None, types, is_incremental) for symbol in symbols]

    def _join(self, request_id: str, channel: Channel) -> None:
        self._channels[channel.view] = channel
        self._joined.setdefault(request_id, []).append(channel)
        channel.subscribers.append((self._member, request_id))
        self._venue.publisher.follow(channel.view.symbol, channel.hear)

    def _leave(self, request_id: str) -> None:
        for channel in self._joined.pop(request_id, []):
            channel.subscribers.remove((self._member, request_id))
            if not channel.subscribers:
                self._channels.pop(channel.view, None)
                self._venue.publisher.unfollow(channel.view.symbol, channel.hear)


class _Rejected(Exception):
    def __init__(self, reason: str, detail: str, code: Code = Code.MALFORMED) -> None:
        """`reason` is an MDReqRejReason."""
        self.problem = problem_report(code, detail)
        self.reason = reason


def _all(message: Message, tag: int) -> list[str]:
    """The tag's values throughout the message's groups, each once."""
    pairs = zip(message.tags, message.values, strict=True)
    return list(dict.fromkeys(value for found, value in pairs if found == tag))


def _group(entries: list[str]) -> str:
    return f"268={len(entries)}\x01{''.join(entries)}"
