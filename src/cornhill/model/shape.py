"""The terms that most orders leave out."""

from msgspec import Struct

from cornhill.model.terms import Capacity, Peg, PegReference, Protection, SelfTrade


class Shape(Struct, frozen=True, omit_defaults=True, gc=False, kw_only=True):
    """A plain order carries None in its place."""

    self_trade: SelfTrade | None = None
    expire_ns: int | None = None
    display_lots: int | None = None
    """Makes it an iceberg, which shows this much at a time."""
    hidden: bool = False
    trigger_pips: int | None = None
    """Makes it a stop."""
    peg: Peg | None = None
    peg_offset_pips: int = 0
    peg_reference: PegReference = PegReference.BOOK
    bypass: bool = False
    protection: Protection | None = None
    cross_type: str | None = None
    counterparty: str | None = None
    """Makes it a cross: this account takes the other side."""
    capacity: Capacity = Capacity.AGENCY
    regulation_tag: str | None = None
    isin: str | None = None
    currency: str | None = None
    reduce_only: bool = False
    liquidation: str = ""
    """The plan and the attempt, as `PLAN-ATTEMPT`, if the exchange sent the order to liquidate."""
    off_grid_price: str = ""
    """A price as it was written, when no whole number of pips can hold it."""
    off_grid_quantity: str = ""
    """Likewise for lots. The gate refuses both, each at its own row."""
