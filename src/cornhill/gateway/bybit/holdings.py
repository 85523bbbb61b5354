"""An account's wallet and positions in Bybit's words."""

from fractions import Fraction

from cornhill.gateway.bybit.instruments import Instrument
from cornhill.gateway.bybit.rows import MILLISECOND_NS, Row, max_leverage
from cornhill.model.margin import MarginTerms
from cornhill.model.margin_reports import MarginReport, PositionReport
from cornhill.model.market import smallest_unit
from cornhill.model.numbers import Unit, plain
from cornhill.model.reports import BalanceReport
from cornhill.venue import queries
from cornhill.venue.derivatives import margin_queries
from cornhill.venue.venue import Venue


def wallet_row(venue: Venue, account: str, now_ns: int) -> Row:
    """Each currency margins itself, so there are no totals across them."""
    state = venue.state
    margins = margin_queries.margins(state, account, now_ns)
    coins = [
        _coin(name, balance, [e for e in margins if e.currency == name], smallest_unit(asset))
        for name, balance in queries.balances(state, account).items()
        for asset in [state.assets[name]]
    ]
    return {"accountType": "UNIFIED", "coin": coins}


def _coin(name: str, balance: BalanceReport, wallets: list[MarginReport], unit: Unit) -> Row:
    """The first wallet, if any, is the pooled one, and the rest are isolated."""

    def units(*amounts: str) -> int:
        return int(sum(map(Fraction, amounts)) * unit.scale)

    def summed(figure: str) -> int:
        return units(*(getattr(wallet, figure) for wallet in wallets))

    total, unrealized = units(balance.total), summed("equity") - summed("cash")
    free = total - units(balance.held, balance.credit)
    return {
        "coin": name,
        "walletBalance": balance.total,
        "equity": unit.text(total + unrealized),
        "locked": balance.held,
        "availableToWithdraw": wallets[0].withdrawable if wallets else unit.text(max(free, 0)),
        "unrealisedPnl": unit.text(unrealized),
        "totalPositionIM": unit.text(summed("initial_margin")),
        "totalOrderIM": unit.text(summed("required") - summed("initial_margin")),
        "totalPositionMM": unit.text(summed("maintenance_margin")),
    }


def position_row(
    position: PositionReport | None, instrument: Instrument, terms: MarginTerms, now_ns: int
) -> Row:
    """A market without a position has a row too, which is how a client reads its leverage."""
    row = {
        "category": instrument.category,
        "symbol": instrument.name,
        "positionIdx": 0,
        "side": "",
        "size": "0",
        "leverage": _leverage(instrument, terms),
        "updatedTime": str(now_ns // MILLISECOND_NS),
    }
    if position is None or position.entry_price is None:
        return row
    return row | {
        "side": "Sell" if position.quantity.startswith("-") else "Buy",
        "size": instrument.qty(position.quantity.removeprefix("-")),
        "avgPrice": position.entry_price,
        "entryPrice": position.entry_price,
        "markPrice": position.mark_price,
        "liqPrice": position.liquidation_price or "",
        "positionValue": position.notional,
        "positionIM": position.initial_margin,
        "positionMM": position.maintenance_margin,
        "positionBalance": position.isolated_cash or "0",
        "unrealisedPnl": position.unrealized,
        "curRealisedPnl": position.realized,
    }


def _leverage(instrument: Instrument, terms: MarginTerms) -> str:
    if instrument.category == "option":
        return ""
    chosen = terms.leverage.get(instrument.symbol)
    return max_leverage(instrument) if chosen is None else plain(chosen)
