"""Arrays on their way to the compiled loops: broadcast, checked, and given back in their shape."""

from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import numpy as np

from cornhill.model.errors import BrokenInvariant, CornhillError
from cornhill.pricing import inputs, kernels
from cornhill.pricing.inputs import Terms
from cornhill.pricing.kernels import Table


def values(terms: Terms, steps: int, is_american: bool, with_greeks: bool) -> Table:
    table, shape = _table(terms, inputs.NAMES)
    out = np.empty((6, table.shape[1]))
    if steps:
        sound = kernels.trees(table, out, steps, is_american, with_greeks)
    else:
        sound = kernels.closed_forms(table, out)
    if sound < table.shape[1]:
        _refuse(table, shape, partial(inputs.check_option, steps=steps))
    return out.reshape(6, *shape)


def implied_vols(terms: Terms) -> Table:
    table, shape = _table(terms, inputs.QUOTE_NAMES)
    out = np.empty((1, table.shape[1]))
    if kernels.implied_vols(table, out) < table.shape[1]:
        _refuse(table, shape, inputs.check_quote)
    return out.reshape(shape)


def _table(terms: Terms, names: tuple[str, ...]) -> tuple[Table, tuple[int, ...]]:
    rows = [_signs(terms[0]), *map(_numbers, terms[1:], names[1:])]
    try:
        shape = np.broadcast(*rows).shape
    except ValueError:
        shapes = [f"{name} {row.shape}" for name, row in zip(names, rows, strict=True) if row.ndim]
        raise CornhillError(f"these shapes do not broadcast: {', '.join(shapes)}") from None
    table = np.empty((len(rows), *shape))
    for place, row in enumerate(rows):
        table[place] = row
    return table.reshape(len(rows), -1), shape


def _signs(types: Any) -> Table:
    words = np.asarray(types)
    if words.dtype.kind not in "UOT":
        return _numbers(words, "type")
    signs = np.subtract(words == "call", words == "put", dtype=float)
    if not signs.all():
        raise inputs.wrong_type(words[signs == 0].tolist()[0])
    return np.asarray(signs)


def _numbers(term: Any, name: str) -> Table:
    try:
        array = np.asarray(term)
        if array.dtype.kind in "fiuO":
            return array.astype(float, copy=False)
    except (TypeError, ValueError, OverflowError):
        pass
    shown = " ".join(repr(term).split())
    raise CornhillError(f"{name} must be a number or an array of numbers, not {shown:.40}")


def _refuse(table: Table, shape: tuple[int, ...], check: Callable[[Any], None]) -> NoReturn:
    """Say what is wrong with the first option that a loop would not take, and where it is."""
    for place, column in zip(np.ndindex(shape), table.T, strict=True):
        try:
            check(tuple(column.tolist()))
        except CornhillError as error:
            raise CornhillError(f"option {list(place)}: {error}") from None
    raise BrokenInvariant("a compiled loop refused options that pass their checks")
