"""FIX 4.4 as Cornhill's members speak it: what they may send, and its words for an order's terms.

What members send may have our own few tags, and may leave out what we have no use for. What we send
has only the stock dictionary's tags and values.
"""

from functools import cache
from typing import Final

from cornhill.model.terms import Capacity, Peg, Side, TimeInForce
from cornhill.wire.fix import tables, tags
from cornhill.wire.fix.dictionary import Layout, layout, layouts

DROP_COPY: Final = "DROPCOPY"
"""As a Logon's TargetSubID."""

SIDES: Final = {
    "1": Side.BUY,
    "2": Side.SELL,
    "5": Side.SELL_SHORT,
    "6": Side.SELL_SHORT_EXEMPT,
}
TIMES_IN_FORCE: Final = {
    "0": TimeInForce.DAY,
    "1": TimeInForce.GTC,
    "3": TimeInForce.IOC,
    "4": TimeInForce.FOK,
    "6": TimeInForce.GTD,
}
CAPACITIES: Final = {"A": Capacity.AGENCY, "P": Capacity.PRINCIPAL}

# OrdType
MARKET: Final = "1"
LIMIT: Final = "2"
STOP: Final = "3"
STOP_LIMIT: Final = "4"
PEGGED: Final = "P"

# ExecInst
PEGS: Final = {"R": Peg.PRIMARY, "P": Peg.MARKET, "M": Peg.MIDPOINT}
POST_ONLY: Final = "6"
REDUCE_ONLY: Final = "E"
CANCEL_ON_DISCONNECT: Final = "Q"

_SHAPE_TAGS: Final = f"{tags.SELF_TRADE}-{tags.CROSS_TYPE}"
_OWN_TAGS: Final = {
    "A": str(tags.CANCEL_ON_DISCONNECT),
    "D": _SHAPE_TAGS,
    "G": _SHAPE_TAGS,
    "s": _SHAPE_TAGS,
}
_OPTIONAL: Final = {
    "D": [40, 60],
    "F": [41, 54, 60],
    "G": [40, 41, 54, 60],
    "H": [11, 54],
    "q": [60],
    "s": [40, 60, 549, 550],
    "V": [146, 264, 267],
    "x": [559],
}


@cache
def member_layouts() -> dict[str, Layout]:
    found = layouts(" ".join(_OPTIONAL))
    for msg_type, own in _OWN_TAGS.items():
        found[msg_type] = layout(f"{tables.MESSAGES[msg_type]} {own}")
    for msg_type, optional in _OPTIONAL.items():
        for tag in optional:
            found[msg_type].required.remove(tag)
    return found
