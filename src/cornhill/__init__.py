"""Cornhill: a whole exchange in one package. `Exchange` is its engine, as a library."""

from cornhill.model.codes import Code
from cornhill.model.errors import CornhillError
from cornhill.model.refusals import Refusal
from cornhill.venue.exchange import Exchange, Trader

__all__ = ["Code", "CornhillError", "Exchange", "Refusal", "Trader"]
