"""Whether a message keeps to its layout, and if not the first reason for a session-level Reject.

Outside repeating groups, fields may come in any order.
"""

import re
from enum import Enum
from typing import Final, final

from cornhill.wire.fix.dictionary import Field, Format, Layout
from cornhill.wire.fix.message import Message
from cornhill.wire.fix.tables import LAST_TAG
from cornhill.wire.fix.values import is_decimal, natural, read_time

_MONTH: Final = re.compile(r"\d{4}(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01]|w[1-5])?", re.ASCII)


class Reason(Enum):
    """SessionRejectReason (373), with the standard's words for it."""

    INVALID_TAG = (0, "Invalid tag number")
    MISSING_TAG = (1, "Required tag missing")
    FOREIGN_TAG = (2, "Tag not defined for this message type")
    NO_VALUE = (4, "Tag specified without a value")
    WRONG_VALUE = (5, "Value is incorrect (out of range) for this tag")
    WRONG_FORMAT = (6, "Incorrect data format for value")
    COMP_ID = (9, "CompID problem")
    SENDING_TIME = (10, "SendingTime accuracy problem")
    INVALID_TYPE = (11, "Invalid MsgType")
    REPEATED_TAG = (13, "Tag appears more than once")
    GROUP_ORDER = (15, "Repeating group fields out of order")
    GROUP_COUNT = (16, "Incorrect NumInGroup count for repeating group")


@final
class Fault:
    def __init__(self, reason: Reason, tag: int | None = None) -> None:
        self.reason = reason
        self.tag = tag

    def __str__(self) -> str:
        text: str = self.reason.value[1]
        return text if self.tag is None else f"{text} ({self.tag})"


def find_fault(message: Message, layout: Layout) -> Fault | None:
    if message.undecodable_tag:
        return Fault(Reason.WRONG_FORMAT, message.undecodable_tag)
    at = 0
    while at < len(message.tags):
        tag, value = message.tags[at], message.values[at]
        field = layout.fields.get(tag)
        if field is None:
            return Fault(Reason.FOREIGN_TAG if 0 < tag <= LAST_TAG else Reason.INVALID_TAG, tag)
        reason = Reason.REPEATED_TAG if message.find(tag) < at else _judge(value, field)
        if reason is not None:
            return Fault(reason, tag)
        at += 1
        if field.group is not None:
            start = at
            while at < len(message.tags) and message.tags[at] in field.group.all_tags:
                at += 1
            fault = _group_fault(message.entries(start, at), field.group, tag, natural(value))
            if fault is not None:
                return fault
    return find_missing(message, layout)


def find_missing(message: Message, layout: Layout) -> Fault | None:
    for tag in layout.required:
        if message.find(tag) < 0:
            return Fault(Reason.MISSING_TAG, tag)
    return None


def _group_fault(entries: list[Message], group: Layout, count_tag: int, count: int) -> Fault | None:
    if entries and entries[0].tags[0] != group.first_tag:
        return Fault(Reason.GROUP_ORDER, entries[0].tags[0])
    if len(entries) != count:
        return Fault(Reason.GROUP_COUNT, count_tag)
    for entry in entries:
        fault = find_fault(entry, group)
        if fault is not None:
            return fault
    return None


def _judge(value: str, field: Field) -> Reason | None:
    if not value:
        return Reason.NO_VALUE
    choices = field.choices
    if choices is not None and value in choices:
        return None
    if not _has_format(value, field.format):
        return Reason.WRONG_FORMAT
    if choices is None or (field.format is Format.LIST and choices.issuperset(value.split(" "))):
        return None
    return Reason.WRONG_VALUE


def _has_format(value: str, form: Format) -> bool:
    match form:
        case Format.TEXT | Format.LIST:
            return True
        case Format.NATURAL:
            return natural(value) >= 0
        case Format.DECIMAL:
            return is_decimal(value)
        case Format.TIMESTAMP:
            return read_time(value) is not None
        case Format.INTEGER:
            return natural(value.removeprefix("-")) >= 0
        case Format.CHARACTER:
            return len(value) == 1
        case Format.BOOLEAN:
            return value in ("Y", "N")
        case Format.DATE:
            return len(value) == 8 and read_time(f"{value}-00:00:00") is not None
        case Format.TIME:
            return read_time(f"19700101-{value}") is not None
        case Format.MONTH:
            return _MONTH.fullmatch(value) is not None
