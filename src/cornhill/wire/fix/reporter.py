"""Turns each command's events into execution reports, for members connected or not.

A member hears of the orders that came through its key, of any that it asks to change, and on a drop
copy of all its account's. Of one order it hears what changed its terms, its fills, then its end.
"""

from typing import final

from cornhill.model.entries import Event
from cornhill.model.events import Deleted, Order, Trade, Unchanged
from cornhill.model.market import Market
from cornhill.model.terms import Status
from cornhill.wire.fix import executions, tags
from cornhill.wire.fix.executions import Executions
from cornhill.wire.fix.fields import field
from cornhill.wire.fix.members import Account, Member, Members


@final
class Request:
    """What a member's cancel, replace or cross adds to the reports of the order that it names."""

    def __init__(self, member: Member, order_id: int, name: str, previous: str, kind: str) -> None:
        self.member = member
        self.order_id = order_id
        self.name = name
        self.previous = previous
        self.is_replace = kind == "G"


@final
class Reporter:
    def __init__(self, members: Members, markets: dict[str, Market]) -> None:
        self.members = members
        self._markets = markets
        self._held: list[list[Event]] | None = None

    def follow(self, events: list[Event], now_ns: int) -> None:
        if self._held is None:
            self._report(events, None, now_ns)
        else:
            self._held.append(events)

    def hold(self) -> None:
        """Put off reporting, for a request that can be named only once it is known to succeed."""
        self._held = []

    def release(self, request: Request | None, now_ns: int) -> None:
        """`request` is for the last command. Any before it are timers that were due."""
        held, self._held = self._held or [], None
        for events in held:
            self._report(events, request if events is held[-1] else None, now_ns)

    def _report(self, events: list[Event], request: Request | None, now_ns: int) -> None:
        trades = _trades_by_order(events)
        for event in events:
            if isinstance(event, Order):
                is_asked = request is not None and request.order_id == event.id
                self._report_order(event, trades, request if is_asked else None, now_ns)
            elif isinstance(event, Unchanged) and request is not None:
                self._report_order(event.order, None, request, now_ns)
            elif isinstance(event, Deleted) and event.kind == "key":
                self.members.remove(event.key)
            elif isinstance(event, Deleted) and event.kind == "order":
                self.members.forget_order(int(event.key))

    def _report_order(
        self,
        order: Order,
        trades: dict[int, list[Trade]] | None,
        request: Request | None,
        now_ns: int,
    ) -> None:
        account = self.members.accounts.get(order.terms.account)
        before: Order | None = None
        if account is not None:
            before = account.working.pop(order.id, None)
            if order.is_working:
                account.working[order.id] = order
        for member in self._audience(order, account, request):
            if request is not None:
                name = request.name
            else:
                name = "" if account is None else account.names.of(order)
            reports = Executions(order, self._markets[order.terms.symbol], name)
            fills = None if trades is None else trades.get(order.id)
            _tell(member, reports, before, fills, request, now_ns)

    def _audience(
        self, order: Order, account: Account | None, request: Request | None
    ) -> list[Member]:
        sender = self.members.by_key.get(order.terms.connection)
        audience = [] if sender is None else [sender]
        if request is not None and request.member is not sender:
            audience.append(request.member)
        if account is not None and account.drop_copies:
            audience += [each for each in account.drop_copies if each not in audience]
        return audience


def _tell(
    member: Member,
    reports: Executions,
    before: Order | None,
    fills: list[Trade] | None,
    request: Request | None,
    now_ns: int,
) -> None:
    order = reports.order
    is_cut_short = order.status is Status.CANCELLED or order.status is Status.EXPIRED
    previous = "" if request is None else field(tags.ORIG_CL_ORD_ID, request.previous)
    if fills is not None:
        reports.rewind(fills)
    if before is None:
        member.send("8", reports.placed(), now_ns)
    if request is not None and request.is_replace and (fills or not is_cut_short):
        # One that changes nothing leaves the order's sequence, so its ExecID needs more.
        is_same = before is not None and before.sequence == order.sequence
        unique = f"-{request.name}" if is_same else ""
        member.send("8", reports.working(executions.REPLACED, previous, unique), now_ns)
    elif (fills or not is_cut_short) and (reason := _restatement(order, before)):
        member.send("8", reports.working(executions.RESTATED, f"378={reason}\x01"), now_ns)
    if fills is not None:
        # Both sides of a cross go to one session, where an ExecID must be unique.
        suffix = "" if order.terms.account == member.account.id else "-2"
        for trade in fills:
            member.send("8", reports.fill(trade, suffix), now_ns)
    if is_cut_short:
        member.send("8", reports.ended(previous), now_ns)


def _restatement(order: Order, before: Order | None) -> int:
    """ExecRestatementReason, or 0 if its terms stand. A peg's or an iceberg's moves are no news."""
    if order.price_pips != (order.terms.price_pips if before is None else before.price_pips):
        return 3
    quantity_lots = order.terms.quantity_lots if before is None else before.quantity_lots
    if order.quantity_lots != quantity_lots:
        return 5 if order.quantity_lots < quantity_lots else 99
    if before is None:
        return 0
    if before.status is Status.WAITING and order.status is not Status.WAITING:
        return 8
    return 99 if order.expire_ns != before.expire_ns else 0


def _trades_by_order(events: list[Event]) -> dict[int, list[Trade]] | None:
    trades: dict[int, list[Trade]] | None = None
    for event in events:
        if isinstance(event, Trade):
            trades = trades or {}
            trades.setdefault(event.taker_order_id, []).append(event)
            trades.setdefault(event.maker_order_id, []).append(event)
    return trades
