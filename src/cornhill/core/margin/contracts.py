"""A contract as it stands: its mark, its holders, and the index beneath it."""

from typing import TYPE_CHECKING, Final, final

from cornhill.core.book.book import Book
from cornhill.core.ledger.balances import Purse
from cornhill.core.margin.tripwires import Tripwires
from cornhill.model.contracts import ONE, OPTION_BAND_PERCENT, Specification
from cornhill.model.margin import MarginModel, Mark, OptionRisk, Window
from cornhill.model.market import PIPS_PER_TICK
from cornhill.model.numbers import divided_up, product
from cornhill.model.scenarios import PORTFOLIO, SPAN
from cornhill.model.times import MINUTE_NS

if TYPE_CHECKING:
    from cornhill.core.margin.wallets import Holding

WINDOW_NS: Final = 30 * MINUTE_NS
"""A settlement price is the index's mean over this long."""


@final
class Underlying:
    """An index, and the contracts on it that have not settled."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.value = 0
        self.valid_until_ns = 0
        self.priced_ns = self.priced_until_ns = 0
        self.version = 0  # moves with every price and listing, so cached figures know their age
        self.linear: list[Contract] = []  # futures and perpetuals, by symbol
        self.options: list[Contract] = []  # likewise
        self.windows: dict[int, Window] = {}  # by when they end
        self.watchers: dict[str, None] = {}  # wallets to review after any change here

    def set_value(self, value: int, valid_until_ns: int) -> None:
        self.valid_until_ns = valid_until_ns
        if value != self.value:
            self.value = value
            self.version += 1
            for option in self.options:
                option.move_band()

    def is_silent(self, time_ns: int) -> bool:
        return self.valid_until_ns <= time_ns

    def contracts(self) -> "list[Contract]":
        return [*self.linear, *self.options]


@final
class Contract:
    def __init__(
        self, book: Book, spec: Specification, underlying: Underlying, house: Purse
    ) -> None:
        self.symbol = book.market.symbol
        self.book = book
        self.spec = spec
        self.underlying = underlying
        self.house = house  # the clearing account's purse
        self.mark: Mark | None = None
        self.risk: OptionRisk | None = None
        self.mark_pips = 0  # while there is none
        self.lot_value = 0  # at the mark
        self.holders: dict[str, Holding] = {}  # by account
        self.open_lots = 0
        self.falls = Tripwires(-1)
        self.rises = Tripwires(1)
        self.is_settled = False

        # What follows from the above. `refresh` brings it up to date.
        self.version = -1
        self.lot_notional = 0
        self.max_position_lots = 0
        self.max_open_lots = 0
        self._short_initial = 0
        self._short_maintenance = 0
        self._fall = self._rise = 0  # how far quotes could walk a lot's value
        self._gains: dict[MarginModel, list[int]] = {}

    def set_spec(self, spec: Specification) -> None:
        self.spec = spec
        self.set_mark(self.mark_pips)

    def set_mark(self, price_pips: int) -> None:
        self.mark_pips = price_pips
        self.lot_value = self.book.market.lot_value(price_pips)
        self.underlying.version += 1
        self.move_band()

    def move_band(self) -> None:
        """An option's band is a share of the index, since its own price may be next to nothing."""
        spec, base_pips = self.spec, self.mark_pips
        if spec.is_option and base_pips:
            base_pips = spec.rounded_pips(self.underlying.value)
        self.book.set_mark(self.mark_pips, base_pips)

    def refresh(self) -> None:
        spec, index = self.spec, self.underlying.value
        if self.version == self.underlying.version:
            return
        self.version = self.underlying.version
        self._gains = {}
        self.lot_notional = self.lot_value
        if spec.is_option:
            self.lot_notional = divided_up(spec.worth(index), ONE * ONE)
            away = max(spec.direction * (spec.fine(spec.strike_pips) - index), 0)
            maintenance = 75 * max(index, spec.fine(self.mark_pips))
            self._short_maintenance = spec.worth(maintenance)
            self._short_initial = spec.worth(
                max(150 * index - 1000 * away, 100 * index, maintenance)
            )
        self.max_position_lots = spec.position_limit // max(self.lot_notional, 1)
        self.max_open_lots = spec.open_interest_cap // max(self.lot_notional, 1)
        fall_pips, rise_pips = self._walk_pips()
        self._fall = self.book.market.lot_value(fall_pips)
        self._rise = self.book.market.lot_value(rise_pips)

    def _walk_pips(self) -> tuple[int, int]:
        """Down and up. An option's mark may be at either end of its band, for all that is known."""
        spec, index, mark = self.spec, self.underlying.value, self.mark_pips
        if spec.is_option:
            width = divided_up(2 * OPTION_BAND_PERCENT * index, 100 * spec.tick) * PIPS_PER_TICK
            return min(width, mark), width
        cap = spec.premium_cap.rounded_down(index)
        low, high = spec.rounded_pips(index - cap), spec.rounded_pips(index + cap)
        inside = max(low, min(mark, high))
        return inside - low, high - inside

    def walk(self, lots: int) -> int:
        """The most that signed lots could lose if quotes moved the mark, and the index stayed."""
        self.refresh()
        return product(self._fall, lots) if lots > 0 else product(self._rise, -lots)

    def short_initial(self, lots: int) -> int:
        """Standard margin on short options."""
        return divided_up(self._short_initial * lots, 1000 * ONE * ONE)

    def short_maintenance(self, lots: int) -> int:
        return divided_up(self._short_maintenance * lots, 1000 * ONE * ONE)

    def gains(self, model: MarginModel) -> list[int]:
        """What one long lot gains in each of a model's scenarios."""
        self.refresh()
        found = self._gains.get(model)
        if found is None:
            lot_value = self.book.market.lot_value
            found = self._gains[model] = [lot_value(pips) for pips in self._moves_pips(model)]
        return found

    def _moves_pips(self, model: MarginModel) -> list[int]:
        spec, risk, is_span = self.spec, self.risk, model is MarginModel.SPAN
        if risk is not None:
            return list(risk.span if is_span else risk.portfolio)
        mark, index = spec.fine(self.mark_pips), self.underlying.value
        return [
            spec.rounded_pips(mark * move.denominator + index * move.numerator, move.denominator)
            - self.mark_pips
            for move in [scenario.move for scenario in (SPAN if is_span else PORTFOLIO)]
        ]

    def lot_greeks(self) -> tuple[int, int, int]:
        """One long lot's delta, gamma and vega, in units of 10^-24."""
        size, risk = self.spec.size, self.risk
        if risk is None:
            return size * ONE, 0, 0
        return size * risk.delta, size * risk.gamma, size * risk.vega

    def is_expiring(self, time_ns: int) -> bool:
        return time_ns >= self.spec.expiry_ns - WINDOW_NS

    def must_reduce(self, time_ns: int) -> bool:
        """Whether no fill may add to a position."""
        is_delivering = self.spec.is_physical and self.is_expiring(time_ns)
        return is_delivering or self.underlying.is_silent(time_ns)

    def can_liquidate(self, time_ns: int) -> bool:
        is_live = time_ns < self.spec.expiry_ns and not self.underlying.is_silent(time_ns)
        return is_live and self.book.is_open

    def holdings(self) -> "list[Holding]":
        """Every position, in order of account."""
        return [self.holders[account] for account in sorted(self.holders, key=int)]
