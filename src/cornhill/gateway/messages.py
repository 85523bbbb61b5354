"""JSON in and out, for HTTP and the WebSockets."""

import re
from collections.abc import Callable
from typing import Any, Final, TypeVar

import msgspec

from cornhill.model.codes import Code
from cornhill.model.numbers import plain
from cornhill.model.refusals import refusal

MAX_MESSAGE_BYTES: Final = 1 << 20

Decoded = TypeVar("Decoded")
Document = bytes | str | msgspec.Raw

_encoder = msgspec.json.Encoder(decimal_format=plain)
encode: Final = _encoder.encode
encode_into: Final = _encoder.encode_into


def reader(cls: type[Decoded]) -> Callable[[Document], Decoded]:
    """A decoder that refuses what does not fit `cls` as `Malformed`."""
    decode = msgspec.json.Decoder(cls).decode
    pattern = _odd_decimals(cls)
    search_text: Any = re.compile(pattern).search
    search_bytes: Any = re.compile(pattern.encode()).search

    def read(document: Document) -> Decoded:
        try:
            decoded = decode(document)
        except (ValueError, RecursionError) as error:
            raise refusal(Code.MALFORMED, str(error)[:300]) from None
        if pattern and (search_text if type(document) is str else search_bytes)(document):
            raise refusal(Code.MALFORMED, 'write each number in plain digits, as in "-10.5"')
        return decoded

    return read


def _odd_decimals(cls: type) -> str:
    """A pattern for what `Decimal` reads and no client means, such as "1_0" and " 1"; or none."""
    _, structs = msgspec.json.schema_components([cls])
    names = {
        name
        for struct in structs.values()
        for name, schema in struct.get("properties", {}).items()
        if any(choice.get("format") == "decimal" for choice in schema.get("anyOf", [schema]))
    }
    return rf'"(?:{"|".join(sorted(names))})"\s*:\s*"[-+.0-9eE]*+[^"]' if names else ""
