"""A message as it was read: its fields in order, from MsgType up to the checksum."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from cornhill.wire.fix import tags

_SECRETS: Final = frozenset([tags.PASSWORD, tags.NEW_PASSWORD, tags.RAW_DATA])


@final
class Message:
    """Also one entry of a repeating group. In a data field, each character stands for a byte."""

    def __init__(self, field_tags: vec[i64], values: list[str]) -> None:
        self.tags = field_tags
        self.values = values
        self.version = ""
        self.size = 0
        """The bytes that it took on the wire."""
        self.undecodable_tag = 0
        """A field that is not UTF-8, if there is one. Its bad bytes read as U+FFFD."""

    @property
    def type(self) -> str:
        return self.values[0]

    def get(self, tag: i64) -> str:
        """The tag's first value, or an empty string. FIX has no empty values."""
        at = self.find(tag)
        return self.values[at] if at >= 0 else ""

    def find(self, tag: i64) -> i64:
        """Where the tag first is, or -1. For a message's few fields this beats a dictionary."""
        at: i64 = 0
        for found in self.tags:
            if found == tag:
                return at
            at += 1  # noqa: SIM113 (`enumerate` would box each)
        return -1

    def group(self, count_tag: int) -> list["Message"]:
        """The entries after a count.

        The last runs to the end of the message, so that no tag of a venue's own can cut it short.
        """
        at = self.find(count_tag)
        if at < 0 or not self.values[at].strip("0"):
            return []
        return self.entries(at + 1, len(self.tags))

    def entries(self, start: int, end: int) -> list["Message"]:
        """Split a span of fields wherever its first tag recurs."""
        entries = []
        first = start
        for at in range(start + 1, end + 1):
            if at == end or self.tags[at] == self.tags[start]:
                entries.append(Message(self.tags[first:at], self.values[first:at]))
                first = at
        return entries

    def __repr__(self) -> str:
        """One line for a log, with no password in it."""
        fields = [
            f"{tag}={'***' if tag in _SECRETS else repr(value)[1:-1]}"
            for tag, value in zip(self.tags, self.values, strict=True)
        ]
        return "|".join(fields)
