"""The keywords of the client's calls, for a type checker. The exchange checks their values."""

from datetime import datetime
from decimal import Decimal
from typing import TypedDict

Number = Decimal | str | int


class Terms(TypedDict, total=False):
    """An order's optional fields."""

    type: str
    time_in_force: str
    client_order_id: str
    post_only: bool
    reduce_only: bool
    self_trade: str
    expire_at: datetime
    display_quantity: Number
    hidden: bool
    trigger_price: Number
    peg: str
    peg_offset: Number
    peg_reference: str
    bypass: bool
    price_protection: str
    cross_type: str
    counterparty: str
    capacity: str
    regulation_tag: str
    isin: str
    currency: str


class Changes(TypedDict, total=False):
    """New terms for an order. The quantity is the total, fills included."""

    price: Number
    quantity: Number
    expire_at: datetime


class Paging(TypedDict, total=False):
    """`limit` bounds the whole list, however many pages that takes."""

    limit: int
    newest_first: bool
