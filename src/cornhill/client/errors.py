"""What can go wrong between a client and the exchange. None of these is a `Refusal`."""

from collections.abc import Sequence

from cornhill.model.errors import CornhillError


class Unreachable(CornhillError):
    """No address answered in time, and nothing was changed."""


class OutcomeUnknown(CornhillError):
    """The request may or may not have happened."""

    client_order_ids: Sequence[str] = ()
    """Of the orders that it would have placed. Place them again with these, or look them up."""


class NotLive(CornhillError):
    """The local book is not known to be the exchange's just now."""
