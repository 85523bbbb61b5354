"""What the outbox and the reservation trail store: bare facts, many to a row.

Nearly every command moves a reservation, and a row or a text for each would double the cost of the
store. So facts keep their integers, and become events only when read. A fact's `place` is the
index of its event among its command's. The tags and the order of the fields are stored.
"""

from msgspec import Raw, Struct


class Fact(Struct, array_like=True, gc=False):
    sequence: int
    place: int
    time_ns: int


class Moved(Fact, tag="m"):
    """One change of an order moved its reservation: see `model.reservations`."""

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
