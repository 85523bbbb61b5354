"""Between the core and the option models: reads the books, and tells the core what has moved.

Only `compute` works with floats, and only it may run on another thread. An error there or in its
result is logged and counted: no stamp is written, so the options soon take only reducing orders.
"""

from collections.abc import Callable
from decimal import Decimal

from cornhill.core.margin.contracts import Contract
from cornhill.core.state import State
from cornhill.model.commands import Command, Define, SetIndexValue, Tick
from cornhill.model.entries import Event
from cornhill.model.events import Rejected
from cornhill.model.margin import ApplySplit, OptionMark, PriceOptions
from cornhill.pricing.readings import Prices, Quoted, Reading


def indices_moved(state: State, command: Command, events: list[Event]) -> list[str]:
    """The indices whose options a command, which gave these events, may have repriced."""
    if events and isinstance(events[0], Rejected):
        return []
    match command:
        case SetIndexValue():
            names: set[str | None] = {command.name}
        case ApplySplit():
            names = {command.split.index}
        case Define():
            names = {listing.index for listing in command.markets if listing.kind == "option"}
        case Tick():
            names = set(state.clearing.underlyings)
        case _:
            return []
    return [name for name in indices_with_options(state) if name in names]


def indices_with_options(state: State) -> list[str]:
    return sorted(name for name, each in state.clearing.underlyings.items() if each.options)


class Pricer:
    def __init__(self, state: State, submit: Callable[[Command], list[Event]]) -> None:
        self.state = state
        self.errors = 0
        self.theta_and_rho: dict[str, dict[str, tuple[int, int]]] = {}  # by index, then symbol
        self._submit = submit
        # The operator's volatilities when the marks were made, likewise.
        self._volatilities: dict[str, dict[str, Decimal | None]] = {
            name: {each.symbol: each.book.market.listing.volatility for each in underlying.options}
            for name, underlying in state.clearing.underlyings.items()
        }

    def price(self, index: str, now_ns: int, is_exact: bool = True) -> list[Event]:
        """A whole cycle, at once."""
        reading = self.read(index, now_ns)
        prices = None if reading is None else self.compute(reading, is_exact)
        return [] if reading is None or prices is None else self.journal(reading, prices)

    def read(self, index: str, now_ns: int) -> Reading | None:
        """None if there is nothing to price: the index is silent, or no option on it is live."""
        underlying = self.state.clearing.underlyings[index]
        live = [self._quoted(each) for each in underlying.options if each.spec.expiry_ns > now_ns]
        if not live or underlying.is_silent(now_ns):
            return None
        return Reading(index, underlying.value, now_ns, live)

    def compute(self, reading: Reading, is_exact: bool) -> Prices | None:
        try:
            from cornhill.pricing.cycle import reprice  # a venue without options needs no NumPy

            prices = reprice(reading, is_exact)
        except Exception as error:
            self._fail(reading.name, exc_info=error)
            return None
        self.theta_and_rho[reading.name] = prices.theta_and_rho
        return prices

    def journal(self, reading: Reading, prices: Prices, valid_until_ns: int = 0) -> list[Event]:
        """An option that has settled since the reading is left out.

        If one was split or given new terms meanwhile, the whole reading is out of date.
        """
        contracts, listings = self.state.clearing.contracts, [e.listing for e in reading.options]
        if any(contracts[each.symbol].book.market.listing is not each for each in listings):
            return []
        marks = tuple(mark for mark in prices.marks if not contracts[mark.symbol].is_settled)
        risks = tuple(risk for risk in prices.risks if not contracts[risk.symbol].is_settled)
        events = self._submit(PriceOptions(reading.name, marks, risks, valid_until_ns))
        if events and isinstance(events[0], Rejected):
            self._fail(reading.name, detail=events[0].detail)
            return []
        self._volatilities[reading.name] = {each.symbol: each.volatility for each in listings}
        return events

    def mark_of(self, symbol: str) -> OptionMark | None:
        mark = self.state.records.get(("option_mark", symbol))
        return mark if isinstance(mark, OptionMark) else None

    def _quoted(self, contract: Contract) -> Quoted:
        """A book that cannot be traded with says nothing, and pegs only repeat what others say."""
        book, listing = contract.book, contract.book.market.listing
        known = self._volatilities.get(contract.underlying.name, {})
        return Quoted(
            listing,
            contract.spec.expiry_ns,
            book.bids.firm_pips() if book.is_open else 0,
            book.asks.firm_pips() if book.is_open else 0,
            self.mark_of(contract.symbol),
            contract.risk,
            known.get(contract.symbol, listing.volatility) != listing.volatility,
        )

    def _fail(self, index: str, **cause: object) -> None:
        import structlog  # the library starts sooner without it

        self.errors += 1
        structlog.get_logger().error("pricing failed", index=index, **cause)
