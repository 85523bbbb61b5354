"""What the tables of runs store: bare facts, many to a row.

A command has several, and a row or a text for each would triple the cost of the store. So facts
keep their integers, and become events or entries only when read. The tags and the order of the
fields are stored.
"""

from msgspec import Raw, Struct

from cornhill.model.terms import PostingKind


class Posted(Struct, array_like=True, gc=False):
    """An entry in an account's ledger. The amount is text, or SQLite's `ledger` would round it."""

    id: int
    time_ns: int
    asset: str
    amount: str
    kind: PostingKind
    reference: str


class Filled(Struct, array_like=True, gc=False):
    """An account's side of a trade. Its id is twice the trade's, plus one for the maker's."""

    id: int
    sequence: int
    symbol: str


class Fact(Struct, array_like=True, gc=False):
    """`place` is the index of its event among its command's."""

    sequence: int
    place: int
    time_ns: int


class Moved(Fact, tag="m"):
    """One change of an order, and what that did to its reservation: see `model.reservations`."""

    order_id: int
    account: str
    symbol: str
    reserved: int
    converted: int
    released: int


class Traded(Fact, tag="t"):
    record: Raw


class Audited(Fact, tag="a"):
    record: Raw


class Indexed(Fact, tag="i"):
    name: str
    value: int


class Margined(Fact, tag="g"):
    """Each event's name and data, which the history needs as text anyway."""

    news: list[tuple[str, Raw]]


AnyFact = Moved | Traded | Audited | Indexed | Margined
