"""The base of everything that an operator writes, and the kinds of text in it."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated

from msgspec import Meta, Struct

from cornhill.model.errors import CornhillError
from cornhill.model.numbers import bounded
from cornhill.model.times import to_ns

# `$` alone would let a final newline through.
END = r"$(?!\n)"

Name = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}" + END)]
"""Safe in a URL's path, a file name, a log and a spreadsheet."""
Text = Annotated[str, Meta(pattern=r"^[^\x00-\x1f\x7f]{1,255}" + END)]
"""One line of a user's own text."""
Count = Annotated[int, Meta(ge=0, le=1_000_000_000)]


class Input(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """Something a person wrote. Its numbers and times are bounded as it is built."""

    def __post_init__(self) -> None:
        try:
            for name in self.__struct_fields__:
                value = getattr(self, name)
                if isinstance(value, Decimal):
                    bounded(value, name)
                elif isinstance(value, datetime):
                    to_ns(value, name)
            self.check()
        except CornhillError as error:
            raise ValueError(str(error)) from None  # msgspec adds where it was found

    def check(self) -> None:
        """Raise `CornhillError` if the fields contradict each other."""


def require(holds: bool, message: str) -> None:
    if not holds:
        raise CornhillError(message)
