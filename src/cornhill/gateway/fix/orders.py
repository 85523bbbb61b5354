"""One member's order entry. Each request goes to the desk, or is refused with a catalog code.

What a request does to orders is told by the venue's `Reporter`. Only refusals, repeats and answers
to questions are written here.
"""

from typing import Final, final

from cornhill.access.callers import Caller
from cornhill.gateway.desk import TRADE, Desk
from cornhill.gateway.fix import requests
from cornhill.model.codes import Code
from cornhill.model.entries import Event
from cornhill.model.events import Order, Unchanged, too_late, unknown_order
from cornhill.model.fix import FixName
from cornhill.model.policies import Action
from cornhill.model.refusals import Refusal, refusal
from cornhill.model.reporting import rejection
from cornhill.model.reports import Problem
from cornhill.model.requests import MAX_WORD_LENGTH
from cornhill.store.queries import OrderById, OrdersOf
from cornhill.venue import queries
from cornhill.wire.fix import dialect, executions, tags
from cornhill.wire.fix.executions import Executions, echo, explanation
from cornhill.wire.fix.members import Member
from cornhill.wire.fix.message import Message
from cornhill.wire.fix.outbound import business_reject_body
from cornhill.wire.fix.reporter import Reporter, Request
from cornhill.wire.fix.values import natural

TYPES: Final = frozenset("DFGHqs")

_BY_SYMBOL: Final = "1"
_ALL: Final = "7"
_NOT_AVAILABLE: Final = 4
_REQUEST_TAGS: Final = (
    tags.ORIG_CL_ORD_ID,
    tags.ORDER_ID,
    tags.PRICE,
    tags.ORDER_QTY,
    tags.EXPIRE_TIME,
    tags.EXPIRE_DATE,
)


@final
class OrderEntry:
    def __init__(self, desk: Desk, member: Member, caller: Caller, cancels_all: bool) -> None:
        """With `cancels_all`, every order is cancelled on disconnect, asked or not."""
        self.caller = caller
        self._desk = desk
        self._member = member
        self._names = member.account.names
        self._reporter: Reporter = desk.venue.publisher.reporter
        self._cancels_all = cancels_all

    def take(self, message: Message, now_ns: int) -> bool:
        """False, with nothing done, if it may concern an order that the core has forgotten.

        It is then for `answer`, with what `recall` finds.
        """
        kind = message.type
        try:  # first, since even a refusal can show an order
            self.caller.rights.require(Action.ORDERS_READ if kind == "H" else TRADE)
        except Refusal as forbidden:
            self.refuse(message, None, forbidden, now_ns)
            return True
        order: Order | None = None
        is_new = kind == "D" or kind == "s"
        if kind != "q" and (not is_new or message.get(tags.POSS_RESEND) == "Y"):
            order = self._find(message)
            if order is None:
                return False
        self.answer(message, None if is_new else order, now_ns)
        return True

    async def recall(self, message: Message) -> Order | None:
        account, venue = self.caller.account, self._desk.venue
        number, name = self._reference(message)
        if number > 0:
            return await venue.ask(OrderById(account, number))
        if not name.isprintable() or not name:
            return None
        page = await venue.ask(OrdersOf(account, client_order_id=name, limit=1, newest_first=True))
        return page.items[0] if page.items else None

    def answer(self, message: Message, order: Order | None, now_ns: int) -> None:
        kind = message.type
        try:
            if kind == "F" or kind == "G":
                self._change(message, order, now_ns)
            elif kind == "H" or order is not None:
                self._tell_status(message, order, now_ns)
            elif kind == "D":
                self._place(message, now_ns)
            elif kind == "s":
                self._cross(message, now_ns)
            else:
                self._cancel_all(message, now_ns)
        except Refusal as refused:
            self.refuse(message, order, refused, now_ns)

    def refuse(self, message: Message, order: Order | None, refused: Refusal, now_ns: int) -> None:
        kind, problem, member = message.type, self._desk.told(refused), self._member
        if kind == "F" or kind == "G":
            order = None if problem.code is Code.FORBIDDEN else self._find(message) or order
            member.send("9", executions.cancel_reject(message, order, problem), now_ns)
        elif kind == "q":
            reason = 1 if problem.code is Code.UNKNOWN_SYMBOL else 99
            self._report_mass_cancel(message, f"531=0\x01532={reason}\x01", problem, now_ns)
        elif kind == "H" and problem.code is Code.UNKNOWN_ORDER:
            body = executions.no_order(message, "0", executions.ORDER_STATUS, problem)
            member.send("8", body + echo(message, tags.ORD_STATUS_REQ_ID), now_ns)
        elif kind == "H" or problem.code is Code.HISTORY_UNAVAILABLE:
            # The order may well exist, so no report may call it rejected.
            reason = _NOT_AVAILABLE if problem.status == 503 else 0
            member.send("j", business_reject_body(message, reason, problem.code), now_ns)
        else:
            for side in [message] if kind == "D" else requests.cross_sides(message, self.caller):
                self._reject_order(side, problem, now_ns)

    # New orders

    def _place(self, message: Message, now_ns: int) -> None:
        try:
            request = requests.order_request(message, self.caller)
        except Refusal as malformed:
            raise self._desk.unreadable(self.caller, malformed) from None
        self._require_unused(message.get(tags.CL_ORD_ID))
        is_tied = self._cancels_all or dialect.CANCEL_ON_DISCONNECT in message.get(tags.EXEC_INST)
        events = self._desk.submit_place(self.caller, request, self._member.key if is_tied else "")
        self._tell_if_repeated(events, now_ns)

    def _cross(self, message: Message, now_ns: int) -> None:
        sides = requests.cross_sides(message, self.caller)
        try:
            request = requests.cross_request(sides[0], sides[-1], self.caller)
        except Refusal as malformed:
            raise self._desk.unreadable(self.caller, malformed) from None
        self._require_unused(sides[0].get(tags.CL_ORD_ID))
        self._reporter.hold()
        try:
            events = self._desk.submit_place(self.caller, request, "")
            if isinstance(own := events[0], Order):  # the other side has the next id
                other = Request(self._member, own.id + 1, sides[1].get(tags.CL_ORD_ID), "", "s")
                self._reporter.release(other, now_ns)
        finally:
            self._reporter.release(None, now_ns)
        self._tell_if_repeated(events, now_ns)

    def _tell_if_repeated(self, events: list[Event], now_ns: int) -> None:
        first = events[0]
        if isinstance(first, Unchanged):
            self._member.send("8", self._reports(first.order).standing(""), now_ns)

    def _require_unused(self, name: str) -> None:
        if self._names.find(name) is not None:
            raise _duplicate(name)

    def _reject_order(self, message: Message, problem: Problem, now_ns: int) -> None:
        exec_id, name = self._unique_id(now_ns), message.get(tags.CL_ORD_ID)
        original = self._named(name) if problem.code is Code.DUPLICATE_ORDER else None
        if original is None:
            body = executions.no_order(message, exec_id, executions.REJECTED, problem)
        else:
            market = self._desk.markets[original.terms.symbol]
            body = Executions(original, market, name).duplicated(exec_id, problem)
        self._member.send("8", body, now_ns)

    # Cancels and replaces

    def _change(self, message: Message, order: Order | None, now_ns: int) -> None:
        name, asked = _new_name(message), _asked(message)
        earlier = self._names.find(name)
        if earlier is not None and earlier.request == asked:
            self._tell_status(message, order, now_ns)
            return
        if order is None or not order.is_working:
            raise self._not_working(message, order)
        # No cancel is refused for its name's sake.
        is_unused = self._named(name) is None and earlier is None
        if message.type == "G" and not is_unused:
            raise _duplicate(name)
        previous = self._names.of(order)
        self._reporter.hold()
        try:
            self._submit_change(message, order)
            if is_unused:
                self._remember(name, previous, order.id, asked)
            request = Request(self._member, order.id, name, previous, message.type)
            self._reporter.release(request, now_ns)
        finally:
            self._reporter.release(None, now_ns)  # the timers that ran before a refusal

    def _submit_change(self, message: Message, order: Order) -> None:
        desk = self._desk
        if message.type == "F":
            desk.submit_cancel(self.caller, order.id)
            return
        try:
            terms = executions.terms(order, desk.markets[order.terms.symbol])
            request = requests.amend_request(message, terms)
        except Refusal as malformed:
            raise desk.unreadable(self.caller, malformed) from None
        desk.submit_amend(self.caller, order.id, request)

    def _cancel_all(self, message: Message, now_ns: int) -> None:
        """Only a marked repeat cancels nothing: engines use names again, and mean it."""
        name, scope = _new_name(message), message.get(tags.MASS_CANCEL_REQUEST_TYPE)
        symbol = message.get(tags.SYMBOL) if scope == _BY_SYMBOL else None
        if message.get(tags.SIDE) or not (symbol or scope == _ALL):
            detail = "a mass cancel is of one Symbol (530=1) or of all (530=7), on both sides"
            raise refusal(Code.MALFORMED, detail)
        earlier, asked, count = self._names.find(name), f"q {symbol or ''}", 0
        is_marked = "Y" in (message.get(tags.POSS_RESEND), message.get(tags.POSS_DUP_FLAG))
        self._reporter.hold()
        try:
            if not is_marked or earlier is None or earlier.request != asked:
                count = len(self._desk.cancel_all(self.caller, symbol))
            if earlier is None:
                self._remember(name, "", 0, asked)
            self._report_mass_cancel(message, f"531={scope}\x01533={count}\x01", None, now_ns)
        finally:
            self._reporter.release(None, now_ns)

    def _report_mass_cancel(
        self, message: Message, outcome: str, problem: Problem | None, now_ns: int
    ) -> None:
        asked = echo(message, tags.CL_ORD_ID, tags.MASS_CANCEL_REQUEST_TYPE, tags.SYMBOL)
        why = "" if problem is None else explanation(problem)
        self._member.send("r", f"37={self._unique_id(now_ns)}\x01{asked}{outcome}{why}", now_ns)

    def _remember(self, name: str, previous: str, order_id: int, asked: str) -> None:
        account = self._member.account
        record = FixName(account.id, name, previous, order_id, asked)
        self._reporter.members.name_order(account, record)

    # Finding orders

    def _tell_status(self, message: Message, order: Order | None, now_ns: int) -> None:
        if order is None:
            raise self._not_working(message, order)
        more = echo(message, tags.ORD_STATUS_REQ_ID, tags.ORIG_CL_ORD_ID)
        self._member.send("8", self._reports(order).standing(more), now_ns)

    def _find(self, message: Message) -> Order | None:
        self._desk.sequencer.catch_up()  # so that no answer shows what a due timer is about to end
        number, name = self._reference(message)
        if number > 0:
            return queries.order(self._desk.state, self.caller.account, number)
        return self._named(name)

    def _reference(self, message: Message) -> tuple[int, str]:
        """The OrderID, which decides if it is a number, and the ClOrdID that the message names."""
        kind = message.type
        if kind == "s":
            message = requests.cross_sides(message, self.caller)[0]
        tag = tags.ORIG_CL_ORD_ID if kind == "F" or kind == "G" else tags.CL_ORD_ID
        return natural(message.get(tags.ORDER_ID)), message.get(tag)

    def _named(self, name: str) -> Order | None:
        state, account, later = self._desk.state, self.caller.account, self._names.find(name)
        if later is None:
            return queries.order_by_client_id(state, account, name)
        return queries.order(state, account, later.order_id)

    def _not_working(self, message: Message, order: Order | None) -> Refusal:
        number, name = self._reference(message)
        unknown = unknown_order(number if number > 0 else name[:MAX_WORD_LENGTH])
        return rejection(unknown if order is None else too_late(order), self._desk.markets)

    def _reports(self, order: Order) -> Executions:
        market = self._desk.markets[order.terms.symbol]
        return Executions(order, market, self._names.of(order))

    def _unique_id(self, now_ns: int) -> str:
        return f"R{now_ns // 1000}-{self._member.next_outbound}"


def _new_name(message: Message) -> str:
    name = message.get(tags.CL_ORD_ID)
    if len(name) > MAX_WORD_LENGTH:
        raise refusal(Code.MALFORMED, f"a ClOrdID has at most {MAX_WORD_LENGTH} characters")
    return name


def _asked(message: Message) -> str:
    """Cut short, since it is stored: no sound request comes near the length."""
    return " ".join([message.type, *[message.get(tag) for tag in _REQUEST_TAGS]])[:300]


def _duplicate(name: str) -> Refusal:
    return refusal(Code.DUPLICATE_ORDER, f"another request has had the ClOrdID {name}")
