"""Every HTTP call, written once for both clients.

They await nothing but their `Caller`. So with one that blocks, they run without an event loop.
"""

import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple, TypeVar, Unpack
from urllib.parse import quote, urlencode

import msgspec

from cornhill.client.caller import (
    FIRST_PAUSE_SECONDS,
    Call,
    Caller,
    Effect,
    encode,
    is_passing,
    outcome_unknown,
)
from cornhill.client.errors import OutcomeUnknown
from cornhill.client.terms import Changes, Number, Paging, Terms
from cornhill.model.codes import Code
from cornhill.model.errors import CornhillError
from cornhill.model.margin_reports import FundingPayment, PositionReport, TermsReport
from cornhill.model.options import GreeksReport, NoticeAction, NoticeReport, OptionReport
from cornhill.model.refusals import Refusal, problem_report
from cornhill.model.reports import (
    AccountReport,
    BatchItem,
    BookReport,
    CandleReport,
    DeadManReport,
    Decision,
    FillReport,
    Items,
    LedgerReport,
    MarketReport,
    OrderReport,
    Result,
    Ticker,
    TradeReport,
)
from cornhill.model.terms import Reason, Status

PAGE_SIZE = 1000

Answer = TypeVar("Answer")
Fields = Mapping[str, Any]


class Cancelled(NamedTuple):
    orders: list[OrderReport]
    is_complete: bool
    """False if an attempt whose answer was lost may have cancelled others."""


class Calls:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    # Orders.

    async def place(
        self,
        symbol: str,
        side: str,
        quantity: Number,
        price: Number | None = None,
        **terms: Unpack[Terms],
    ) -> Result:
        """Place an order, once however often it is sent. A market order needs `type="market"`."""
        order = _named(_order(symbol, side, quantity, price, terms))
        with _naming([order]):
            return await self._place(self._caller.prepare("POST", "/v1/orders", order, Effect.ONCE))

    async def place_batch(self, orders: Iterable[Fields]) -> list[BatchItem]:
        """Each stands or falls alone. Those that meet a rate limit are then sent singly."""
        named = [_named(order) for order in orders]
        call = self._caller.prepare("POST", "/v1/orders/batch", {"orders": named}, Effect.ONCE)
        with _naming(named):
            items = (await self._run(call, Items[BatchItem])).items
        return [await self._finish(call, *each) for each in zip(named, items, strict=True)]

    async def check(
        self,
        symbol: str,
        side: str,
        quantity: Number,
        price: Number | None = None,
        **terms: Unpack[Terms],
    ) -> Decision:
        """What `place` would decide, with nothing changed."""
        order = _order(symbol, side, quantity, price, terms)
        return await self._ask("POST", "/v1/orders/check", order, Effect.NONE, Decision)

    async def amend(self, order_id: str | int, **changes: Unpack[Changes]) -> Result:
        """Change an order. If the answer is lost, the order itself shows whether it changed."""
        return await self._change("PATCH", order_id, changes, partial(_is_amended, changes))

    async def cancel(self, order_id: str | int) -> Result:
        """Cancel an order. One that had already finished otherwise is refused as `TooLate`."""
        return await self._change("DELETE", order_id, None, _is_cancelled)

    async def cancel_all(self, symbol: str | None = None) -> Cancelled:
        """Leaves no order working, in one market or in all."""
        path = _path("/v1/orders", {"symbol": symbol})
        call = self._caller.prepare("DELETE", path, None, Effect.ONCE)
        cancelled = await self._run(call, Items[OrderReport])
        return Cancelled(cancelled.items, not call.is_in_doubt)

    async def dead_man(self, seconds: Number) -> str | None:
        """Cancel every order after this long, unless called again. Returns when; 0 turns it off."""
        body = {"timeout": seconds}
        return (await self._ask("POST", "/v1/dead-man", body, Effect.ONCE, DeadManReport)).cancel_at

    # The account.

    async def order(self, order_id: str | int) -> OrderReport:
        return await self._get(f"/v1/orders/{_part(order_id)}", OrderReport)

    async def orders(
        self,
        symbol: str | None = None,
        status: str | None = None,
        client_order_id: str | None = None,
        **paging: Unpack[Paging],
    ) -> list[OrderReport]:
        """The working ones, unless `status` or `client_order_id` asks for others."""
        query = {"symbol": symbol, "status": status, "client_order_id": client_order_id}
        return await self._list("/v1/orders", OrderReport, {**query, **paging})

    async def fills(
        self, symbol: str | None = None, order_id: str | int | None = None, **paging: Unpack[Paging]
    ) -> list[FillReport]:
        query = {"symbol": symbol, "order_id": order_id, **paging}
        return await self._list("/v1/fills", FillReport, query)

    async def ledger(
        self, asset: str | None = None, **paging: Unpack[Paging]
    ) -> list[LedgerReport]:
        return await self._list("/v1/ledger", LedgerReport, {"asset": asset, **paging})

    async def account(self) -> AccountReport:
        return await self._get("/v1/account", AccountReport)

    async def positions(self) -> list[PositionReport]:
        return await self._list("/v1/positions", PositionReport, {})

    # Margin and options.

    async def choose_margin(
        self, model: str | None = None, leverage: Mapping[str, Number | None] | None = None
    ) -> TermsReport:
        """What is left out stays as it is. A leverage of None goes back to the market's own."""
        body = {"model": model, "leverage": leverage or {}}
        return await self._ask("PATCH", "/v1/margin/terms", body, Effect.ONCE, TermsReport)

    async def move_margin(self, symbol: str, amount: Number) -> PositionReport:
        """Add cash to an isolated position. A negative amount takes it back."""
        body = {"symbol": symbol, "amount": amount, "id": secrets.token_hex(12)}
        return await self._ask("POST", "/v1/margin/transfers", body, Effect.ONCE, PositionReport)

    async def funding_payments(
        self, symbol: str | None = None, **paging: Unpack[Paging]
    ) -> list[FundingPayment]:
        return await self._list("/v1/margin/funding", FundingPayment, {"symbol": symbol, **paging})

    async def chain(self, index: str) -> list[OptionReport]:
        return await self._list(f"/v1/indices/{_part(index)}/chain", OptionReport, {})

    async def greeks(self) -> list[GreeksReport]:
        return (await self._get("/v1/greeks", Items[GreeksReport])).items

    async def give_notice(
        self, symbol: str, action: NoticeAction, quantity: Number
    ) -> list[NoticeReport]:
        """Replaces any notice in this market, and 0 withdraws it. Returns all that stand."""
        path, body = f"/v1/notices/{_part(symbol)}", {"action": action, "quantity": quantity}
        return (await self._ask("PUT", path, body, Effect.EACH_TIME, Items[NoticeReport])).items

    # Market data.

    async def markets(self) -> list[MarketReport]:
        return await self._list("/v1/markets", MarketReport, {})

    async def market(self, symbol: str) -> MarketReport:
        return await self._get(_market(symbol), MarketReport)

    async def book(self, symbol: str, depth: int | None = None) -> BookReport:
        return await self._get(_path(f"{_market(symbol)}/book", {"depth": depth}), BookReport)

    async def ticker(self, symbol: str) -> Ticker:
        return await self._get(f"{_market(symbol)}/ticker", Ticker)

    async def trades(self, symbol: str, **paging: Unpack[Paging]) -> list[TradeReport]:
        return await self._list(f"{_market(symbol)}/trades", TradeReport, paging)

    async def candles(
        self,
        symbol: str,
        interval: str = "1m",
        start: datetime | None = None,
        end: datetime | None = None,
        **paging: Unpack[Paging],
    ) -> list[CandleReport]:
        query = {"interval": interval, "start": start, "end": end, **paging}
        return await self._list(f"{_market(symbol)}/candles", CandleReport, query)

    # Any other route.

    async def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        query: Fields | None = None,
        repeatable: bool = False,
    ) -> Any:
        """Plain JSON. After a lost answer, only a GET or what is `repeatable` is resent."""
        method = method.upper()
        effect = Effect.ONCE if repeatable else Effect.EACH_TIME
        path = _path(path, query or {})
        return await self._ask(
            method, path, body, Effect.NONE if method == "GET" else effect, object
        )

    async def items(self, path: str, /, **query: object) -> list[Any]:
        """Every page of any list, as plain JSON."""
        return await self._list(path, object, query)

    # Lost answers.

    async def _place(self, call: Call) -> Result:
        return await self._with_fills(call, await self._run(call, Result))

    async def _finish(self, batch: Call, order: Fields, item: BatchItem) -> BatchItem:
        """A rate limit says nothing of what an earlier attempt at the batch did."""
        call = Call("POST", "/v1/orders", None, Effect.ONCE, batch.deadline, batch.is_in_doubt)
        try:
            if item.order is not None:
                result = await self._with_fills(call, Result(item.order, item.fills or []))
            elif item.error is None or not is_passing(item.error):
                return item
            elif time.monotonic() < call.deadline:
                call.body = encode(order)
                result = await self._place(call)
            elif call.is_in_doubt:
                raise outcome_unknown(call, item.error.detail)
            else:
                return item
        except Refusal as refused:
            return BatchItem(error=refused.problem)
        except OutcomeUnknown as error:
            detail = f"client order id {order['client_order_id']}: {error}"
            return BatchItem(error=problem_report(Code.OUTCOME_UNKNOWN, detail))
        except CornhillError:
            return item
        return BatchItem(result.order, result.fills)

    async def _change(
        self,
        method: str,
        order_id: str | int,
        body: object,
        has_happened: Callable[[OrderReport], bool],
    ) -> Result:
        """After a lost answer, read the order, and send again only if it is untouched."""
        call = self._caller.prepare(method, f"/v1/orders/{_part(order_id)}", body, Effect.EACH_TIME)
        while True:
            try:
                return await self._run(call, Result)
            except OutcomeUnknown:
                with _leaving_unknown(call):
                    order = await self.order(order_id)
                    if has_happened(order):
                        break
                if time.monotonic() >= call.deadline:
                    raise
            call.is_in_doubt = False
            await self._caller.sleep(FIRST_PAUSE_SECONDS)
        result = Result(order, [])
        return result if method == "DELETE" else await self._with_fills(call, result)

    async def _with_fills(self, call: Call, result: Result) -> Result:
        """The fills were in the answer that was lost, so give all that the order has so far."""
        if call.is_in_doubt and not result.fills and result.order.filled != "0":
            with _leaving_unknown(call):
                result.fills = await self.fills(order_id=result.order.id)
        return result

    # Plumbing.

    async def _list(self, path: str, item: type[Answer], query: Fields) -> list[Answer]:
        found: list[Answer] = []
        most = query.get("limit")
        while most is None or len(found) < most:
            size = PAGE_SIZE if most is None else min(most - len(found), PAGE_SIZE)
            page = await self._get(_path(path, {**query, "limit": size}), _page_of(item))
            found += page.items
            if page.next is None:
                break
            query = {**query, "after": page.next}
        return found

    async def _get(self, path: str, answer: type[Answer]) -> Answer:
        return await self._ask("GET", path, None, Effect.NONE, answer)

    async def _ask(
        self, method: str, path: str, body: object, effect: Effect, answer: type[Answer]
    ) -> Answer:
        return await self._run(self._caller.prepare(method, path, body, effect), answer)

    async def _run(self, call: Call, answer: type[Answer]) -> Answer:
        body = await self._caller.run(call)
        try:
            return msgspec.json.decode(body, type=answer)
        except msgspec.DecodeError as error:
            cause = f"its answer cannot be read ({error}): use a client of the exchange's release"
            if call.effect is Effect.NONE:
                raise CornhillError(f"{call.method} {call.path}: {cause}") from None
            raise outcome_unknown(call, cause) from None


def _order(symbol: str, side: str, quantity: Number, price: Number | None, terms: Terms) -> Fields:
    return {"symbol": symbol, "side": side, "quantity": quantity, "price": price, **terms}


def _named(order: Fields) -> Fields:
    return {**order, "client_order_id": order.get("client_order_id") or secrets.token_hex(12)}


@contextmanager
def _naming(orders: Sequence[Fields]) -> Iterator[None]:
    try:
        yield
    except OutcomeUnknown as error:
        error.client_order_ids = [order["client_order_id"] for order in orders]
        raise


@contextmanager
def _leaving_unknown(call: Call) -> Iterator[None]:
    """A look-up that fails must not pass for a refusal of the call that it was to resolve."""
    try:
        yield
    except CornhillError as error:
        raise outcome_unknown(call, error) from error


def _is_cancelled(order: OrderReport) -> bool:
    return order.status is Status.CANCELLED and order.reason == Reason.REQUESTED


def _is_amended(changes: Changes, order: OrderReport) -> bool:
    """An amend to no more than has filled ends the order, and leaves its terms."""
    if changes.get("quantity") is not None:
        quantity = Decimal(str(changes["quantity"]))
        if order.reason == Reason.AMENDED and quantity <= Decimal(order.filled):
            return True
        if quantity != Decimal(order.quantity):
            if order.reason in (Reason.SELF_TRADE, Reason.REDUCE_ONLY, Reason.SPLIT):
                raise CornhillError(f"its quantity has also changed by {order.reason}")
            return False
    price = changes.get("price")
    if price is not None and Decimal(str(price)) != Decimal(order.price or 0):
        return False
    expire_at = order.expire_at and datetime.fromisoformat(order.expire_at)
    return changes.get("expire_at") in (None, expire_at)


def _market(symbol: str) -> str:
    return f"/v1/markets/{_part(symbol)}"


def _part(name: str | int) -> str:
    if name == "":  # or the path would name another route, such as the one that cancels all
        raise CornhillError("an id or a name cannot be empty")
    return quote(str(name), safe="")


def _path(path: str, query: Fields) -> str:
    if not path.startswith("/"):  # or it could lengthen the host's name
        raise CornhillError(f"{path!r} is not a path: begin it with /, as in /v1/health")
    given = {name: value for name, value in query.items() if value is not None}
    path = quote(path, safe="/%?&=+")
    joint = "&" if "?" in path else "?"
    return f"{path}{joint}{urlencode(msgspec.to_builtins(given))}" if given else path


def _page_of(item: type[Answer]) -> type[Items[Answer]]:
    return Items[item]  # type: ignore[valid-type]
