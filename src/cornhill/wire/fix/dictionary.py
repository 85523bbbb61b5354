"""The tables in the form that validation reads: a layout for each type of message."""

import re
from collections.abc import Iterator
from enum import Enum
from typing import Final, final

from cornhill.wire.fix import tables

ADMIN_TYPES: Final = frozenset("012345A")

_WORD: Final = re.compile(r"[\[\]!]|[\w-]+")
_RANGE: Final = re.compile(r"(\d+)-(\d+)|(\w)-(\w)")


class Format(Enum):
    TEXT = "text"
    NATURAL = "natural"
    INTEGER = "integer"
    DECIMAL = "decimal"
    CHARACTER = "character"
    BOOLEAN = "boolean"
    LIST = "list"
    TIMESTAMP = "timestamp"
    DATE = "date"
    TIME = "time"
    MONTH = "month"


@final
class Field:
    def __init__(self, tag: int) -> None:
        self.format = _FORMATS.get(tag, Format.TEXT)
        self.choices = CHOICES.get(tag)
        self.group: Layout | None = None


@final
class Layout:
    """The fields of a message, or of each entry of a group."""

    def __init__(self, words: Iterator[str]) -> None:
        self.fields: dict[int, Field] = {}
        self.required: list[int] = []
        self.all_tags: set[int] = set()
        """With those of the groups inside it."""
        tag = 0
        for word in words:
            if word == "]":
                break
            if word == "!":
                self.required.append(tag)
            elif word == "[":
                group = self.fields[tag].group = Layout(words)
                self.all_tags |= group.all_tags
            else:
                tag = int(word)
                self.fields[tag] = Field(tag)
                self.all_tags.add(tag)
        self.first_tag = next(iter(self.fields))


def layouts(application_types: str) -> dict[str, Layout]:
    """For the session's own messages, and for the types named, as in `"D F G"`."""
    types = [*sorted(ADMIN_TYPES), "j", *application_types.split()]
    return {msg_type: layout(tables.MESSAGES[msg_type]) for msg_type in types}


def layout(body: str) -> Layout:
    """For a message whose body is written as in the tables."""
    return Layout(iter(_words(f"{tables.ENVELOPE} {body}")))


def _words(text: str) -> list[str]:
    words: list[str] = []
    for word in _WORD.findall(text):
        words += _words(tables.COMPONENTS[word]) if word in tables.COMPONENTS else _spelt_out(word)
    return words


def _spelt_out(text: str) -> list[str]:
    """The words, with each range of numbers or letters written in full."""
    words: list[str] = []
    for word in text.split():
        found = _RANGE.fullmatch(word)
        if found is None:
            words.append(word)
        elif found[1]:
            words += [str(number) for number in range(int(found[1]), int(found[2]) + 1)]
        else:
            words += [chr(code) for code in range(ord(found[3]), ord(found[4]) + 1)]
    return words


_FORMATS: Final = {
    int(tag): Format(name) for name, listed in tables.FORMATS.items() for tag in _spelt_out(listed)
}
CHOICES: Final = {
    int(tag): frozenset(_spelt_out(choices))
    for choices, listed in tables.CHOICES.items()
    for tag in listed.split()
}
