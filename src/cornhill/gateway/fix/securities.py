"""SecurityListRequest: the markets, in as many messages as they take."""

from collections.abc import Iterator
from datetime import UTC

from cornhill.access.policies import Rights
from cornhill.model.listing import Listing
from cornhill.model.market import Market
from cornhill.model.numbers import plain
from cornhill.model.policies import Action
from cornhill.model.refusals import Refusal
from cornhill.wire.fix import tags
from cornhill.wire.fix.executions import echo
from cornhill.wire.fix.fields import field
from cornhill.wire.fix.message import Message

PER_MESSAGE = 100

_BY_SYMBOL, _ALL = "0", "4"
_VALID, _UNSUPPORTED, _NOT_FOUND, _NOT_ALLOWED = range(4)
_SECURITY_TYPES = {"spot": "NONE", "perpetual": "FUT", "future": "FUT", "option": "OPT"}


def security_lists(request: Message, markets: dict[str, Market], rights: Rights) -> Iterator[str]:
    """The body of each SecurityList (y)."""
    result, listings = _select(request, markets, rights)
    head = echo(request, tags.SECURITY_REQ_ID) + f"322={request.get(tags.MSG_SEQ_NUM)}\x01"
    for start in range(0, len(listings) or 1, PER_MESSAGE):
        entries = [_entry(listing) for listing in listings[start : start + PER_MESSAGE]]
        is_last = start + PER_MESSAGE >= len(listings)
        group = f"146={len(entries)}\x01{''.join(entries)}" if entries else ""
        yield f"{head}560={result}\x01393={len(listings)}\x01893={'NY'[is_last]}\x01{group}"


def _select(
    request: Message, markets: dict[str, Market], rights: Rights
) -> tuple[int, list[Listing]]:
    kind = request.get(tags.SECURITY_LIST_REQUEST_TYPE) or _BY_SYMBOL
    if kind not in (_BY_SYMBOL, _ALL):
        return _UNSUPPORTED, []
    try:
        rights.require(Action.MARKETS_READ)
    except Refusal:
        return _NOT_ALLOWED, []
    symbol = "" if kind == _ALL else request.get(tags.SYMBOL)
    listings = [markets[name].listing for name in sorted(markets) if symbol in ("", name)]
    return _VALID if listings else _NOT_FOUND, listings


def _entry(listing: Listing) -> str:
    """FIX 4.4 has no field for a tick, nor a type for a perpetual, so those go in text."""
    fields = {
        55: listing.symbol,
        48: listing.isin,
        22: listing.isin and "4",
        167: _SECURITY_TYPES[listing.kind],
        762: listing.kind,
        541: listing.expiry and f"{listing.expiry.astimezone(UTC):%Y%m%d}",
        201: listing.right and "01"[listing.right == "call"],
        202: listing.strike and plain(listing.strike),
        231: listing.multiplier and plain(listing.multiplier),
        15: listing.quote,
        561: plain(listing.board_lot or listing.step),
        562: plain(listing.step),
        58: f"tick {plain(listing.tick)}",
    }
    return "".join(field(tag, str(value)) for tag, value in fields.items() if value)
