"""The journal's JSON, written value by value: nested arrays with no spaces and no line breaks."""

from typing import Final, final

import msgspec
from librt.strings import BytesWriter
from mypy_extensions import mypyc_attr

from cornhill.model.writing import write_integer

_encode: Final = msgspec.json.Encoder().encode
_KEPT_TEXTS: Final = 8192
_quoted: Final[dict[str, bytes]] = {}
"""Most texts are names and words that come again and again."""


@final
@mypyc_attr(acyclic=True)
class JsonWriter:
    def __init__(self) -> None:
        self._out = BytesWriter()
        self._is_first = True

    def open(self) -> None:
        self._next().append(ord("["))
        self._is_first = True

    def close(self) -> None:
        self._out.append(ord("]"))
        self._is_first = False

    def integer(self, number: int) -> None:
        write_integer(self._next(), number)

    def text(self, text: str) -> None:
        quoted = _quoted.get(text)
        if quoted is None:
            if len(_quoted) >= _KEPT_TEXTS:
                _quoted.clear()
            quoted = _quoted[text] = _encode(text)
        self._next().write(quoted)

    def value(self, value: object) -> None:
        """Anything that msgspec can write."""
        if value is None:
            self._next().write(b"null")
        elif value is False:
            self._next().write(b"false")
        else:
            self._next().write(_encode(value))

    def done(self) -> bytes:
        return self._out.getvalue()

    def _next(self) -> BytesWriter:
        if not self._is_first:
            self._out.append(ord(","))
        self._is_first = False
        return self._out
