"""JSON in and out, for HTTP and the WebSockets."""

from collections.abc import Callable
from typing import TypeVar

import msgspec

from cornhill.model.codes import Code
from cornhill.model.numbers import plain
from cornhill.model.refusals import refusal

MAX_MESSAGE_BYTES = 1 << 20

Decoded = TypeVar("Decoded")
Document = bytes | str | msgspec.Raw

encode = msgspec.json.Encoder(decimal_format=plain).encode


def reader(cls: type[Decoded]) -> Callable[[Document], Decoded]:
    """A decoder that refuses what does not fit `cls` as `Malformed`."""
    decode = msgspec.json.Decoder(cls).decode

    def read(document: Document) -> Decoded:
        try:
            return decode(document)
        except (ValueError, RecursionError) as error:
            raise refusal(Code.MALFORMED, str(error)[:300]) from None

    return read
