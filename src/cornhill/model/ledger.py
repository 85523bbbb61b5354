"""Double entry: how money that moved reads as postings that sum to zero in each asset."""

from cornhill.model.events import FEES, OUTSIDE, Payment, Trade
from cornhill.model.market import Market
from cornhill.model.records import Transfer
from cornhill.model.terms import PostingKind, Side

Posting = tuple[str, str, int, PostingKind]
"""Account, asset, amount and kind. The amount is signed from the account's side."""


def trade_postings(trade: Trade, market: Market) -> list[Posting]:
    """A contract's trade has none: payments of their own follow it."""
    if market.is_contract:
        return []
    buyer, seller = trade.taker_account, trade.maker_account
    if trade.taker_side is not Side.BUY:
        buyer, seller = seller, buyer
    size = trade.quantity_lots * market.lot_size
    return [
        *_payment(seller, buyer, market.base, size, PostingKind.TRADE),
        *_payment(buyer, seller, market.quote, trade.value, PostingKind.TRADE),
        *_payment(trade.taker_account, FEES, market.quote, trade.taker_fee, PostingKind.FEE),
        *_payment(trade.maker_account, FEES, market.quote, trade.maker_fee, PostingKind.FEE),
    ]


def transfer_postings(transfer: Transfer) -> list[Posting]:
    account, asset, amount = transfer.account, transfer.asset, transfer.amount
    return _payment(OUTSIDE, account, asset, amount, PostingKind.TRANSFER)


def payment_postings(payment: Payment) -> list[Posting]:
    return _payment(payment.payer, payment.payee, payment.asset, payment.amount, payment.kind)


def _payment(payer: str, payee: str, asset: str, amount: int, kind: PostingKind) -> list[Posting]:
    if amount == 0:
        return []
    return [(payer, asset, -amount, kind), (payee, asset, amount, kind)]
