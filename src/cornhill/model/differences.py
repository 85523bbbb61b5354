"""How a venue file differs from the venue as it stands."""

import msgspec

from cornhill.model.codec import identity
from cornhill.model.commands import Define
from cornhill.model.numbers import plain


def differences(current: Define, wanted: Define) -> list[str]:
    """One line for each thing that the file adds, changes or leaves out."""
    have = {identity(part): part for part in current.parts}
    want = {identity(part): part for part in wanted.parts}
    lines = [f"{_name(*name)} is only in the venue" for name in have if name not in want]
    for name, part in want.items():
        if name not in have:
            lines.append(f"{_name(*name)} is only in the file")
            continue
        for field in part.__struct_fields__:
            old, new = getattr(have[name], field), getattr(part, field)
            if old != new:
                change = f"{_text(old)} in the venue and {_text(new)} in the file"
                lines.append(f"{_name(*name)}: {field} is {change}")
    return lines


def _name(kind: str, key: str) -> str:
    return f"{kind} {key}".rstrip("/ ")


def _text(value: object) -> str:
    return msgspec.json.Encoder(decimal_format=plain).encode(value).decode().strip('"')
