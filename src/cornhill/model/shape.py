"""The terms that most orders leave out."""

from msgspec import Struct

from cornhill.model.terms import SelfTrade


class Shape(Struct, frozen=True, omit_defaults=True, gc=False):
    """A plain order carries None in its place."""

    self_trade: SelfTrade | None = None
    off_grid_price: str = ""
    """A price as it was written, when no whole number of pips can hold it."""
    off_grid_quantity: str = ""
    """Likewise for lots. The gate refuses both, each at its own row."""
