"""FIX messages to the requests that every protocol shares, held to the same bounds as REST's.

An instruction that the exchange cannot follow is refused, never ignored.
"""

from datetime import datetime
from decimal import Decimal
from typing import Final

import msgspec
from librt.vecs import extend, vec
from mypy_extensions import i64

from cornhill.access.callers import Caller
from cornhill.model.codes import Code
from cornhill.model.refusals import Refusal, refusal
from cornhill.model.requests import MAX_WORD_LENGTH, AmendRequest, OrderRequest
from cornhill.model.terms import OrderType, PegReference, Side, TimeInForce
from cornhill.model.times import DAY_NS, LATEST_NS, to_datetime
from cornhill.wire.fix import dialect, tags
from cornhill.wire.fix.message import Message
from cornhill.wire.fix.values import read_time

Named = dict[str, object]

_TYPES: Final = {
    dialect.MARKET: OrderType.MARKET,
    dialect.LIMIT: OrderType.LIMIT,
    dialect.STOP: OrderType.MARKET,
    dialect.STOP_LIMIT: OrderType.LIMIT,
    dialect.PEGGED: OrderType.PEGGED,
}
_AS_WRITTEN: Final = {
    tags.CURRENCY: "currency",
    tags.PEG_OFFSET_VALUE: "peg_offset",
    tags.SELF_TRADE: "self_trade",
    tags.PRICE_PROTECTION: "price_protection",
    tags.REGULATION_TAG: "regulation_tag",
    tags.CROSS_TYPE: "cross_type",
}
_UNSUPPORTED: Final = frozenset([110, 152, 168, 210, 388, 389, 516, 835, 836, 837, 838, 847])
"""Minimum, cash and percentage quantities, a later start, discretion, peg rules and strategies."""
_PLAIN: Final = vec[i64]([35, 49, 56, 34, 52, 11, 21, 38, 40, 44, 54, 55, 59, 60])
_HARMLESS_INSTRUCTIONS: Final = frozenset([*"125BF", dialect.CANCEL_ON_DISCONNECT])
_ISIN: Final = "4"
_LOCAL: Final = "1"

_OF_A_CROSS: Final[list[tuple[int, str, object]]] = [
    (tags.TIME_IN_FORCE, "time_in_force", TimeInForce.IOC),
    (tags.CROSS_TYPE, "cross_type", "internal"),
    (tags.BYPASS, "bypass", True),
]
_FIXED_WORDS: Final = (tags.SYMBOL, tags.SIDE, tags.ORD_TYPE, tags.TIME_IN_FORCE)
_FIXED_NUMBERS: Final = (tags.STOP_PX, tags.MAX_FLOOR, tags.PEG_OFFSET_VALUE)


def order_request(message: Message, caller: Caller) -> OrderRequest:
    kind = message.get(tags.ORD_TYPE) or dialect.LIMIT
    type, side = _TYPES.get(kind), dialect.SIDES.get(message.get(tags.SIDE))
    if type is None:
        raise refusal(Code.WRONG_ORDER_TYPE, f"OrdType (40) is one of {', '.join(_TYPES)}")
    if side is None:
        raise _malformed(f"Side (54) is one of {', '.join(dialect.SIDES)}")
    symbol, quantity = _word(message, tags.SYMBOL), _word(message, tags.ORDER_QTY)
    price = message.get(tags.PRICE)
    has_price = price and not (type is OrderType.MARKET and _is_zero(price))
    shape = _shape(message, caller)
    if ("trigger_price" in shape) != (kind == dialect.STOP or kind == dialect.STOP_LIMIT):
        raise _malformed("a stop (40=3 or 4) needs StopPx (99), and no other order takes one")
    request = OrderRequest(
        time_in_force=_time_in_force(message, kind, "expire_at" in shape),
        client_order_id=_word(message, tags.CL_ORD_ID),
        symbol=symbol,
        side=side,
        type=type,
        quantity=Decimal(quantity),
        price=Decimal(price) if has_price else None,
    )
    return _with(request, shape) if shape else request


def cross_request(own: Message, other: Message, caller: Caller) -> OrderRequest:
    """Unless it says otherwise, a cross is internal, bypass and immediate-or-cancel."""
    request = order_request(own, caller)
    fields: Named = {"counterparty": other.get(tags.ACCOUNT) or None}
    for tag, name, usual in _OF_A_CROSS:
        if not own.get(tag):
            fields[name] = usual
    other_side = Side.SELL if request.side is Side.BUY else Side.BUY
    if dialect.SIDES.get(other.get(tags.SIDE)) is not other_side or request.quantity != Decimal(
        other.get(tags.ORDER_QTY) or "NaN"
    ):
        raise _malformed("a cross has two sides, a buy and a sell, of the same OrderQty (38)")
    return _with(request, fields)


def cross_sides(cross: Message, caller: Caller) -> list[Message]:
    """Each as if it were an order of its own, the caller's first."""
    group = dialect.member_layouts()[cross.type].fields[tags.NO_SIDES].group
    assert group is not None
    shared = [at for at, tag in enumerate(cross.tags) if tag not in group.all_tags]
    start = cross.find(tags.NO_SIDES) + 1
    sides = cross.entries(start, start + len(cross.tags) - len(shared))
    for side in sides:
        side.tags = extend(vec[i64]([cross.tags[at] for at in shared]), side.tags)
        side.values = [cross.values[at] for at in shared] + side.values
    return sides if _is_own(sides[0].get(tags.ACCOUNT), caller) else sides[::-1]


def amend_request(message: Message, terms: str) -> AmendRequest:
    """`terms` are the order's, as its reports give them. The message may repeat any of them."""
    known = {int(tag): value for tag, _, value in [f.partition("=") for f in _split(terms)]}
    for tag, value in zip(message.tags, message.values, strict=True):
        if tag in _UNSUPPORTED or not _is_same(tag, value, known.get(tag, "")):
            raise _malformed(f"a replace changes only the price, quantity or expiry, not tag {tag}")
    price, quantity = message.get(tags.PRICE), message.get(tags.ORDER_QTY)
    has_price = price and (tags.PRICE in known or not _is_zero(price))
    return AmendRequest(
        price=Decimal(price) if has_price else None,
        quantity=Decimal(quantity) if quantity else None,
        expire_at=_expiry(message),
    )


def _time_in_force(message: Message, kind: str, has_expiry: bool) -> TimeInForce:
    """Without one, FIX means a day order. A market order's day is over at once."""
    found = dialect.TIMES_IN_FORCE.get(message.get(tags.TIME_IN_FORCE) or "06"[has_expiry])
    if found is None:
        choices = ", ".join(dialect.TIMES_IN_FORCE)
        raise refusal(Code.WRONG_TIME_IN_FORCE, f"TimeInForce (59) is one of {choices}")
    return TimeInForce.IOC if kind == dialect.MARKET and found is TimeInForce.DAY else found


def _shape(message: Message, caller: Caller) -> Named:
    fields: Named = {}
    for at in range(i64(len(message.tags))):
        tag, value = message.tags[at], message.values[at]
        if tag in _PLAIN:
            continue
        if tag in _AS_WRITTEN:
            fields[_AS_WRITTEN[tag]] = value
        elif tag == tags.EXEC_INST:
            _add_instructions(fields, value)
        elif tag == tags.STOP_PX and not _is_zero(value):
            fields["trigger_price"] = value
        elif tag == tags.MAX_FLOOR:
            fields.update({"hidden": True} if _is_zero(value) else {"display_quantity": value})
        elif tag == tags.PEG_SCOPE:
            fields["peg_reference"] = PegReference.BOOK if value == _LOCAL else PegReference.OUTSIDE
        elif tag == tags.BYPASS:
            fields["bypass"] = {"Y": True, "N": False}.get(value, value)
        elif tag == tags.ORDER_CAPACITY:
            if value not in dialect.CAPACITIES:
                raise refusal(Code.WRONG_ORDER_CAPACITY, "OrderCapacity (528) is A or P")
            fields["capacity"] = dialect.CAPACITIES[value]
        elif tag == tags.SECURITY_ID and message.get(tags.SECURITY_ID_SOURCE) == _ISIN:
            fields["isin"] = value
        elif tag == tags.EXPIRE_TIME or tag == tags.EXPIRE_DATE:
            fields["expire_at"] = _expiry(message)
        elif tag == tags.ACCOUNT and not _is_own(value, caller):
            detail = f"this key is for the account {caller.account}, labelled {caller.label}, only"
            raise refusal(Code.FORBIDDEN, detail)
        elif tag in _UNSUPPORTED:
            raise _malformed(f"tag {tag} is not supported: leave it out")
    return fields


def _add_instructions(fields: Named, instructions: str) -> None:
    for instruction in instructions.split():
        if instruction == dialect.POST_ONLY:
            fields["post_only"] = True
        elif instruction == dialect.REDUCE_ONLY:
            fields["reduce_only"] = True
        elif instruction in dialect.PEGS and "peg" not in fields:
            fields["peg"] = dialect.PEGS[instruction]
        elif instruction not in _HARMLESS_INSTRUCTIONS:
            raise refusal(Code.WRONG_EXEC_INST, f"ExecInst (18) {instruction} cannot be followed")


def _expiry(message: Message) -> datetime | None:
    """An ExpireDate lasts to its end, in UTC."""
    time_ns = read_time(message.get(tags.EXPIRE_TIME))
    date_ns = read_time(f"{message.get(tags.EXPIRE_DATE)}-00:00:00")
    if time_ns is None and date_ns is not None:
        time_ns = date_ns + DAY_NS
    return None if time_ns is None else to_datetime(min(time_ns, LATEST_NS))


def _is_same(tag: int, asked: str, known: str) -> bool:
    if tag in _FIXED_NUMBERS:
        return Decimal(asked) == Decimal(known or "0")
    if tag == tags.EXEC_INST:
        return set(asked.split()) - _HARMLESS_INSTRUCTIONS == set(known.split())
    return tag not in _FIXED_WORDS or asked == known


def _with(request: OrderRequest, fields: Named) -> OrderRequest:
    try:
        return msgspec.convert(msgspec.structs.asdict(request) | fields, OrderRequest)
    except msgspec.ValidationError as error:
        raise _malformed(str(error)) from None


def _word(message: Message, tag: int) -> str:
    value = message.get(tag)
    if not value:
        raise _malformed(f"an order needs tag {tag}")
    if len(value) > MAX_WORD_LENGTH or any(_is_control(ord(value[at])) for at in range(len(value))):
        raise _malformed(f"tag {tag} is at most {MAX_WORD_LENGTH} characters, with no control code")
    return value


def _is_control(code: i64) -> bool:
    return code < ord(" ") or code == 0x7F


def _is_own(account: str, caller: Caller) -> bool:
    return account in ("", caller.account, caller.label)


def _is_zero(number: str) -> bool:
    return not number.strip("0.")


def _split(fields: str) -> list[str]:
    return fields.split("\x01")[:-1]


def _malformed(detail: str) -> Refusal:
    return refusal(Code.MALFORMED, detail)
