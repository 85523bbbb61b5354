"""The store's two faults that no retry on the same connection can mend."""

from cornhill.model.errors import CornhillError


class StoreRefused(CornhillError):
    """Using this store would give wrong answers, and trying again will not help."""


class StoreMoved(CornhillError):
    """The store is not as its projection left it. A new projection can carry on from there."""
