"""How a venue file differs from the venue as it stands."""

from cornhill.model.commands import Define
from cornhill.model.definition import Input


def differences(current: Define, wanted: Define) -> list[str]:
    """One line for each thing that the file adds, changes or leaves out."""
    have, want = _parts(current), _parts(wanted)
    lines = [f"{name} is only in the venue" for name in have if name not in want]
    for name, part in want.items():
        if name not in have:
            lines.append(f"{name} is only in the file")
            continue
        for field in part.__struct_fields__:
            old, new = getattr(have[name], field), getattr(part, field)
            if old != new:
                lines.append(f"{name}: {field} is {old} in the venue and {new} in the file")
    return lines


def _parts(definition: Define) -> dict[str, Input]:
    return {
        **({"settings": definition.settings} if definition.settings else {}),
        **{f"asset {asset.name}": asset for asset in definition.assets},
        **{f"market {listing.symbol}": listing for listing in definition.markets},
        **{f"limit {limit.key.rstrip('/')}": limit for limit in definition.limits},
    }
