"""What the crowd's traders do with contracts. Each action yields commands."""

from decimal import Decimal

from msgspec.structs import replace

from cornhill.model import margin
from cornhill.model.commands import Define, SetPhase
from cornhill.model.orders import Amend, Place
from cornhill.model.shape import Shape
from cornhill.model.terms import Phase, Side, TimeInForce, opposite
from tests.support.crowd.contracts import CONTRACTS
from tests.support.crowd.traders import Traders
from tests.support.crowd.venue import FUNDS, TRADERS


class Speculators(Traders):
    def __init__(self, seed):
        super().__init__(seed)
        self.busiest = CONTRACTS[seed % len(CONTRACTS)].symbol

    def listed(self):
        if self.chance(0.6):
            return self.busiest
        return "BTC-USD" if self.chance(0.2) else self.any(*CONTRACTS).symbol

    def turn_to_another_market(self):
        self.busiest = self._contract().symbol
        yield from self.place()

    def place(self):
        """An order of any shape as for spot, but around the mark, and often larger."""
        [order] = super().place()
        contract = self.state.clearing.contracts.get(order.symbol)
        if contract is None:
            yield order
            return
        terms = {name: getattr(order, name) for name in Place.FIELDS}
        shape, stretch = order.shape or Shape(), self.any(1, 1, 1, 4, 20)

        def moved(pips):
            is_usual = pips and 100 < pips < 300
            return contract.mark_pips + (pips - 200) * stretch if is_usual else pips

        shape = replace(shape, trigger_pips=moved(shape.trigger_pips), reduce_only=self.chance(0.2))
        terms["shape"] = None if shape == Shape() else shape
        terms["price_pips"] = moved(order.price_pips)
        terms["quantity_lots"] *= self.any(1, 1, 3, 9)
        yield from self._refresh(contract)
        yield Place(**terms)

    def amend(self):
        account, order = self._target()
        if order is not None:
            price = self.any(None, order.price_pips + self.any(-20, -2, 2, 20))
            lots = self.any(None, order.quantity_lots - 1, order.quantity_lots * 3)
            yield Amend(account, self.connection(account), order.id, price, lots)

    def trade(self):
        contract, side = self._contract(), self.any(Side.BUY, Side.SELL)
        yield from self._meet(contract, self.any(*TRADERS), side, self.any(1, 3, 7, 20))

    def take_all_the_margin(self):
        account, side = self.any(*TRADERS), self.any(Side.BUY, Side.SELL)
        contract = self._contract()
        purse = self.state.ledger.purse(account, contract.book.market.quote)
        lots = purse.free * self.any(8, 15, 30) // max(contract.lot_value, 1)
        yield from self._meet(contract, account, side, min(max(lots, 1), 30 if lots > 500 else 150))
        yield from self._withdraw_all(account, contract.book.market.quote)

    def quote_away_from_the_index(self):
        contract, side = self._contract(), self.any(Side.BUY, Side.SELL)
        price = contract.mark_pips + self.any(6, 40) * (1 if side is Side.BUY else -1)
        yield _order(self.any(*TRADERS), contract, side, price, 12)

    def fill_or_kill(self):
        """Against icebergs, some of which only reduce."""
        contract, side = self._contract(), self.any(Side.BUY, Side.SELL)
        *makers, taker = self.random.sample(list(TRADERS), 4)
        yield from self._refresh(contract)
        for maker in makers:
            shape = Shape(display_lots=self.any(None, 2), reduce_only=self.chance(0.4))
            yield _order(maker, contract, opposite(side), contract.mark_pips, 9, shape=shape)
        yield from self._withdraw_all(makers[0], contract.book.market.quote)
        lots = self.any(5, 12, 20)
        yield _order(taker, contract, side, contract.mark_pips, lots, TimeInForce.FOK)

    def crowd_the_open_interest(self):
        """The cap falls between an order's check and its fill."""
        contract = self.state.clearing.contracts["BTC-PERP"]
        listing = contract.book.market.listing
        buyer, seller = self.random.sample(list(TRADERS), 2)
        yield _order(buyer, contract, Side.BUY, contract.mark_pips, 3)
        yield SetPhase("ops", contract.symbol, Phase.PRE_OPEN)
        yield _order(seller, contract, Side.SELL, contract.mark_pips, 3, TimeInForce.DAY)
        yield Define("ops", markets=(replace(listing, open_interest_cap=Decimal(1)),))
        yield SetPhase("ops", contract.symbol, Phase.OPEN)
        yield Define("ops", markets=(listing,))

    def withdraw_all(self):
        yield from self._withdraw_all(self.any(*TRADERS), self.any("USD", "USD", "DAI"))

    def refund(self):
        asset = self.any("USD", "USD", "USD", "DAI")
        amount = FUNDS[asset] * 10 ** self.state.assets[asset].decimals
        yield self.move(self.any(*TRADERS), asset, amount // self.any(1, 1, 30))

    def move_margin(self):
        holding = self._holding(lambda each: each.wallet.parent is not None)
        if holding is not None:
            most = holding.wallet.withdrawable(self.now_ns)
            amount = self.any(-most, -most - 1, 700, 10**30)
            id = f"move-{len(str(amount))}"  # so that some repeat
            yield margin.MoveMargin(holding.wallet.account, holding.contract.symbol, amount, id)

    def acknowledge(self):
        for call in self.state.all("margin_call"):
            account = margin.account_of(call.owner)
            yield margin.AcknowledgeCall(account, call.id + self.chance(0.2))

    def give_notice(self):
        holding = self._holding(lambda each: each.contract.spec.is_physical and each.lots > 0)
        if holding is not None:
            lots = self.any(0, 1, holding.lots, holding.lots, holding.lots + 1)
            action, symbol = self.any("exercise", "abandon"), holding.contract.symbol
            yield margin.GiveNotice(margin.Notice(holding.wallet.account, symbol, action, lots))

    def _meet(self, contract, account, side, lots):
        """Another account is given the cash to take the other side at the mark."""
        other, market = (
            self.any(*[each for each in TRADERS if each != account]),
            contract.book.market,
        )
        yield self.move(other, market.quote, lots * market.lot_value(contract.mark_pips) // 20)
        yield from self._refresh(contract)
        yield _order(other, contract, opposite(side), contract.mark_pips, lots)
        yield _order(account, contract, side, contract.mark_pips, lots)

    def _withdraw_all(self, account, asset):
        wallet = self.state.ledger.purse(account, asset).wallet
        if wallet is not None:
            yield self.move(account, asset, -wallet.withdrawable(self.now_ns) - self.chance(0.1))

    def _refresh(self, contract):
        if contract.spec.is_option and self.chance(0.9):
            yield margin.PriceOptions(contract.underlying.name)

    def _contract(self):
        contracts = self.state.clearing.contracts
        return self.any(*[each for each in contracts.values() if not each.is_settled])

    def _holding(self, is_wanted):
        """Mostly one that is wanted; None if nobody has a position."""
        held = [each for c in self.state.clearing.contracts.values() for each in c.holdings()]
        wanted = [each for each in held if is_wanted(each)]
        return self.any(*(wanted if wanted and self.chance(0.9) else held or [None]))


def _order(account, contract, side, *terms, shape=None):
    return Place(account, TRADERS[account], contract.symbol, side, *terms, shape=shape)
