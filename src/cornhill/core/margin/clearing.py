"""Every underlying, contract and wallet of the venue, by name."""

from typing import final

from cornhill.core.book.book import Book
from cornhill.core.ledger.balances import Ledger
from cornhill.core.margin.contracts import Contract, Underlying
from cornhill.core.margin.wallets import Holding, Wallet
from cornhill.core.step import Step
from cornhill.model.contracts import Specification
from cornhill.model.events import CLEARING
from cornhill.model.margin import MarginModel, MarginTerms, Obligation, account_of


@final
class Clearing:
    def __init__(self, step: Step, ledger: Ledger) -> None:
        self.step = step
        self.ledger = ledger
        self.underlyings: dict[str, Underlying] = {}
        self.contracts: dict[str, Contract] = {}  # settled ones too
        self.wallets: dict[str, Wallet] = {}  # by key
        self.wallets_of: dict[str, list[Wallet]] = {}  # by account
        self.terms: dict[str, MarginTerms] = {}  # of the accounts that have their own
        self.planned: dict[int, Wallet] = {}  # those being liquidated, by plan
        self.obligations: dict[int, Obligation] = {}  # the open ones, by id

    def underlying(self, name: str) -> Underlying:
        if name not in self.underlyings:
            self.underlyings[name] = Underlying(name)
        return self.underlyings[name]

    def list_contract(self, book: Book) -> None:
        market = book.market
        spec = Specification(market)
        if market.symbol in self.contracts:
            self.contracts[market.symbol].set_spec(spec)
            return
        underlying = self.underlying(spec.index)
        contract = Contract(book, spec, underlying, self.ledger.purse(CLEARING, market.quote))
        self.contracts[market.symbol] = contract
        listed = underlying.options if spec.is_option else underlying.linear
        listed.insert(sum([each.symbol < contract.symbol for each in listed]), contract)

    def delist(self, contract: Contract) -> None:
        underlying = contract.underlying
        contract.is_settled = True
        (underlying.options if contract.spec.is_option else underlying.linear).remove(contract)

    def terms_of(self, account: str) -> MarginTerms:
        return self.terms.get(account) or MarginTerms(account=account)

    def set_terms(self, terms: MarginTerms) -> None:
        self.terms[terms.account] = terms
        for wallet in self.wallets_of.get(terms.account, []):
            wallet.set_terms(terms)

    def wallet(self, owner: str, currency: str) -> Wallet:
        purse = self.ledger.purse(owner, currency)
        if purse.wallet is not None:
            return purse.wallet
        account = account_of(owner)
        parent = None if owner == account else self.wallet(account, currency)
        wallet = Wallet(self.step, self.terms_of(account), purse, parent)
        self.wallets[wallet.key] = wallet
        self.wallets_of.setdefault(account, []).append(wallet)
        return wallet

    def holding(self, account: str, contract: Contract) -> Holding:
        wallet = self.wallet(account, contract.book.market.quote)
        if wallet.terms.model is MarginModel.ISOLATED:
            wallet = self.wallet(f"{account}:{contract.symbol}", wallet.currency)
        for holding in wallet.holdings:
            if holding.contract is contract:
                return holding
        # Settled ones leave as new ones come, or a wallet would slow with every expiry.
        holdings = [
            each for each in wallet.holdings if each.position or not each.contract.is_settled
        ]
        place = sum([each.contract.symbol < contract.symbol for each in holdings])
        holding = Holding(wallet, contract)
        wallet.set_holdings([*holdings[:place], holding, *holdings[place:]])
        return holding

    def holdings_of(self, account: str) -> list[Holding]:
        return [each for wallet in self.wallets_of.get(account, []) for each in wallet.holdings]
