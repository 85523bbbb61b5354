"""Debt on credit markets. What an account owes at a day's end uses credit until it is paid."""

from cornhill.core.state import State
from cornhill.model.market import Market
from cornhill.model.records import Debt


def carry_over(state: State) -> None:
    """At the day boundary, each debt becomes what is now owed. A short is worth its last price."""
    for debt in state.all("debt"):
        state.delete(debt)
    markets = [
        state.markets[name] for name in sorted(state.markets) if state.markets[name].is_credit
    ]
    if not markets:
        return
    for id in sorted(state.accounts):
        customer = state.participants.customer_of(state.accounts[id].trader)
        purses = state.ledger.purses.get(id, {})
        for asset in sorted([asset for asset, purse in purses.items() if purse.credit < 0]):
            owed = -purses[asset].credit
            for currency, value in _values(state, markets, asset, owed).items():
                state.put(Debt(id, customer, asset, owed, currency, value))


def _values(state: State, markets: list[Market], asset: str, owed: int) -> dict[str, int]:
    """A debt counts in every currency that it could have arisen in, so none is a way around it."""
    values = {asset: owed} if any(market.quote == asset for market in markets) else {}
    for market in markets:
        trade = state.books[market.symbol].last_trade
        if market.base == asset and trade is not None:
            worth = owed * market.lot_value(trade.price_pips)
            values.setdefault(market.quote, -(-worth // market.lot_size))  # against the debtor
    return values


def repay(state: State, account: str, asset: str, amount: int) -> None:
    """A deposit pays the oldest debt first."""
    for currency in sorted(state.assets):
        debt = state.records.get(("debt", f"{account}/{asset}/{currency}"))
        if not isinstance(debt, Debt):
            continue
        owed = debt.owed - amount
        if owed <= 0:
            state.delete(debt)
        else:
            value = -(-debt.value * owed // debt.owed)
            state.put(Debt(account, debt.customer, asset, owed, currency, value))
