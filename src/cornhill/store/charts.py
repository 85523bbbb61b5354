"""Builds candles: each trade or mark extends its minute's, and each minute the longer ones."""

from collections.abc import Callable
from typing import Final, final

from cornhill.model.times import MINUTE_NS
from cornhill.store.queries import INTERVAL_NS, Candle
from cornhill.store.runs import Row

_INTERVALS_NS: Final = list(INTERVAL_NS.values())


@final
class Charts:
    def __init__(self, stored: Callable[[str, int], Candle | None]) -> None:
        """`stored` finds the newest candle of a series and an interval."""
        self._stored = stored
        self._newest: dict[tuple[str, int], Candle] = {}
        self._minutes: dict[tuple[str, int], Candle] = {}  # since the last `take`

    def add(self, series: str, moment: Candle) -> None:
        start_ns = moment.start_ns - moment.start_ns % MINUTE_NS
        key = (series, start_ns)
        self._minutes[key] = extended(self._minutes.get(key), moment, start_ns)

    def take(self) -> list[Row]:
        """Exchange time never goes back, so only the newest candle of a series can change."""
        rows: dict[tuple[str, int, int], Row] = {}
        for (symbol, minute_ns), minute in self._minutes.items():
            for interval_ns in _INTERVALS_NS:
                series, start_ns = (symbol, interval_ns), minute_ns - minute_ns % interval_ns
                newest = self._newest.get(series) or self._stored(*series)
                candle = self._newest[series] = extended(newest, minute, start_ns)
                rows[symbol, interval_ns, start_ns] = _candle_row(symbol, interval_ns, candle)
        self._minutes = {}
        return list(rows.values())


def extended(earlier: Candle | None, later: Candle, start_ns: int) -> Candle:
    """The candle that starts at `start_ns`: `later`, joined to `earlier` if that starts there."""
    if earlier is None or earlier.start_ns != start_ns:
        earlier = flat(start_ns, later.open_pips)
    return Candle(
        start_ns,
        earlier.open_pips,
        max(earlier.high_pips, later.high_pips),
        min(earlier.low_pips, later.low_pips),
        later.close_pips,
        earlier.quantity_lots + later.quantity_lots,
        earlier.value + later.value,
        earlier.trades + later.trades,
    )


def flat(start_ns: int, price_pips: int) -> Candle:
    return Candle(start_ns, price_pips, price_pips, price_pips, price_pips, 0, 0, 0)


def _candle_row(symbol: str, interval_ns: int, candle: Candle) -> Row:
    return (
        symbol,
        interval_ns,
        candle.start_ns,
        str(candle.open_pips),
        str(candle.high_pips),
        str(candle.low_pips),
        str(candle.close_pips),
        str(candle.quantity_lots),
        str(candle.value),
        candle.trades,
    )
