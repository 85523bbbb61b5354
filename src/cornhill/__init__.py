"""Cornhill: a whole exchange in one package. `Exchange` is its engine, as a library.

Each name is imported at its first use, so the client and the pytest plugin never load the core.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["Code", "CornhillError", "Exchange", "Refusal", "Trader"]

_HOMES = {
    "Code": "model.codes",
    "CornhillError": "model.errors",
    "Exchange": "venue.exchange",
    "Refusal": "model.refusals",
    "Trader": "venue.exchange",
}

if TYPE_CHECKING:
    from cornhill.model.codes import Code
    from cornhill.model.errors import CornhillError
    from cornhill.model.refusals import Refusal
    from cornhill.venue.exchange import Exchange, Trader
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'cornhill' has no attribute {name!r}")
        return getattr(import_module(f"cornhill.{_HOMES[name]}"), name)
