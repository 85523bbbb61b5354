"""The formulas compiled into loops over a table, which has a row per term and a column per option.

A loop is compiled when it is first called, and kept on disk if there is anywhere to write.
"""

import inspect
import zlib
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any, Final, TypeAlias

import numba
import numpy as np
from numba.extending import overload, register_jitable

from cornhill.pricing import black_scholes, elementary, implied, inputs, tree, vectorised

Table: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]

_FOLDER: Final = Path(__file__).parent
_BLOCK: Final = 64
"""How many searches for a volatility advance together, until the slowest of them is over."""

# With no check for division by zero and no call left in it, a loop can use vector instructions.
_INLINED: Final[Any] = {"error_model": "numpy", "forceinline": True}
_FUSED: Final[Any] = _INLINED | {"fastmath": {"contract"}}


def _teach_numba() -> None:
    """Let the loops call the formulas, which themselves know nothing of Numba."""
    for name in _functions(elementary):
        _stand_in(getattr(vectorised, name), getattr(elementary, name), _FUSED)
    for module in (inputs, black_scholes, implied, tree):
        # A tree is too large to inline, and is not fused, so that it gives the interpreter's bits.
        options = {"error_model": "numpy"} if module is tree else _INLINED
        for name, function in _functions(module).items():
            _stand_in(function, getattr(module, name), options)


def _functions(module: ModuleType) -> dict[str, Any]:
    """Read afresh from its source: Numba needs bytecode, of which mypyc leaves none."""
    name = module.__name__
    loader = SourceFileLoader(name, str(_FOLDER / f"{name.rpartition('.')[2]}.py"))
    loader.exec_module(source := ModuleType(name))
    found = inspect.getmembers(source, inspect.isfunction)
    return {each: function for each, function in found if function.__module__ == name}


def _stand_in(function: Any, original: Any, options: Any) -> None:
    register_jitable(**options)(function)
    overload(original, jit_options=options, strict=False)(lambda *_: function)


_teach_numba()
_SOURCES: Final = zlib.crc32(b"".join(map(Path.read_bytes, sorted(_FOLDER.glob("*.py")))))


def _kernel(loop: Callable[..., Any]) -> Any:
    # Numba's cache watches only this file, so the name makes it follow the formulas too.
    loop.__qualname__ += f"_{_SOURCES:08x}"
    try:
        return numba.njit(loop, cache=True, nogil=True, error_model="numpy")
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        return numba.njit(loop, nogil=True, error_model="numpy")


@register_jitable(**_INLINED)
def _column(table: Table, at: int | np.uint64) -> inputs.Option:
    return (
        table[0, at],
        table[1, at],
        table[2, at],
        table[3, at],
        table[4, at],
        table[5, at],
        table[6, at],
    )


@register_jitable(**_INLINED)
def _store(out: Table, at: int, values: black_scholes.Values) -> None:
    out[0, at], out[1, at], out[2, at], out[3, at], out[4, at], out[5, at] = values


@_kernel
def closed_forms(table: Table, out: Table) -> int:
    """Like each loop here, it returns how many columns were fit to be computed."""
    sound = 0
    for at in range(table.shape[1]):
        option = _column(table, at)
        sound += inputs.is_option(option)
        _store(out, at, black_scholes.value(option))
    return sound


@_kernel
def trees(table: Table, out: Table, steps: int, is_american: bool, with_greeks: bool) -> int:
    for at in range(table.shape[1]):
        option = _column(table, at)
        if not (inputs.is_option(option) and inputs.fits_tree(option, steps)):
            return at
        _store(out, at, tree.value(option, steps, is_american, with_greeks))
    return int(table.shape[1])


@_kernel
def implied_vols(table: Table, out: Table) -> int:
    sound, count = 0, table.shape[1]
    state = np.empty((6, _BLOCK))  # a column holds a twin and its search
    for first in range(0, count, _BLOCK):
        size = min(_BLOCK, count - first)
        for lane in range(size):
            quote = _column(table, np.uint64(first + lane))  # unsigned: no test for wrapping
            sound += inputs.is_quote(quote)
            twin, search = implied.begin(quote)
            _store(state, lane, twin + search)
        for _ in range(implied.MOST_ROUNDS):
            still_open = 0
            for lane in range(size):
                twin = state[0, lane], state[1, lane], state[2, lane]
                search = implied.improve(twin, (state[3, lane], state[4, lane], state[5, lane]))
                state[3, lane], state[4, lane], state[5, lane] = search
                still_open += implied.is_open(search)
            if not still_open:
                break
        for lane in range(size):
            out[0, first + lane] = implied.vol(_column(table, first + lane), state[4, lane])
    return sound
