"""`venue.toml`, read as the command that defines the venue."""

import difflib
import tomllib
from collections.abc import Iterable
from decimal import Decimal, InvalidOperation
from enum import EnumType
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import msgspec

from cornhill.model.commands import Define
from cornhill.model.definition import Asset, Connection, Customer, Limit, Settings, Trader
from cornhill.model.errors import CornhillError
from cornhill.model.inputs import Input, Name
from cornhill.model.listing import Bracket, Listing, Schedule, TickBand
from cornhill.model.sources import Constituent, Feed, Index, Retransmission

Table = TypeVar("Table", bound=Input)

_SECTIONS = (
    "assets",
    "markets",
    "limits",
    "customers",
    "traders",
    "connections",
    "feeds",
    "indices",
)
_NESTED: dict[str, type[Input]] = {
    "schedule": Schedule,
    "tick_bands": TickBand,
    "brackets": Bracket,
    "retransmission": Retransmission,
    "constituents": Constituent,
}


def read(file: Path) -> Define:
    try:
        return parse(file.read_text(encoding="utf-8-sig"))
    except UnicodeError:
        raise CornhillError(f"{file} is not UTF-8 text: save it as UTF-8") from None
    except CornhillError as error:
        raise CornhillError(f"{file}: {error}") from None


def parse(text: str, actor: str = "venue.toml") -> Define:
    """Raises `CornhillError`, naming the table and the key at fault."""
    try:
        document = tomllib.loads(text, parse_float=Decimal)
    except InvalidOperation:
        raise CornhillError("a number's exponent is too large: write it in plain digits") from None
    except (ValueError, RecursionError) as error:
        raise CornhillError(f"this is not valid TOML: {error}") from None
    _refuse_unknown(document, [*Settings.__struct_fields__, *_SECTIONS], "at the top")

    top = {key: value for key, value in document.items() if key not in _SECTIONS}
    assets = _section(document, "assets", dict[str, dict[str, Any]], "USD = { decimals = 2 }")
    for name in assets:
        if assets[name].get("name", name) != name:
            raise CornhillError(f"in asset {name}: its key is its name, so remove `name`")
    return Define(
        actor,
        _table(top, Settings, "at the top"),
        tuple(_table({**assets[name], "name": name}, Asset, f"in asset {name}") for name in assets),
        _tables(document, "markets", Listing),
        _tables(document, "limits", Limit),
        _tables(document, "customers", Customer),
        _tables(document, "traders", Trader),
        _tables(document, "connections", Connection),
        _tables(document, "feeds", Feed),
        _tables(document, "indices", Index),
    )


def _section(document: dict[str, Any], name: str, shape: Any, example: str) -> Any:
    try:
        return msgspec.convert(document[name], shape) if name in document else ()
    except msgspec.ValidationError:
        raise CornhillError(f"write each of the {name} as {example}") from None


def _tables(document: dict[str, Any], name: str, cls: type[Table]) -> tuple[Table, ...]:
    tables = _section(document, name, list[dict[str, Any]], f"a [[{name}]] table")
    return tuple(
        _table(table, cls, f"in [[{name}]] number {number}")
        for number, table in enumerate(tables, start=1)
    )


def _table(table: dict[str, Any], cls: type[Table], where: str) -> Table:
    _refuse_unknown(table, cls.__struct_fields__, where)
    for key in _NESTED.keys() & table.keys():
        for inner in table[key] if isinstance(table[key], list) else [table[key]]:
            if isinstance(inner, dict):
                _refuse_unknown(inner, _NESTED[key].__struct_fields__, f"{where}, {key}")
    try:
        return msgspec.convert(table, cls)
    except msgspec.ValidationError as error:
        raise CornhillError(f"{where}: {_explained(str(error), cls)}") from None


def _explained(message: str, cls: type[Table]) -> str:
    """msgspec quotes a name's regular expression, and does not list an enum's choices."""
    cause, _, key = message.removesuffix("`").rpartition(" - at `$.")
    kind = get_type_hints(cls, include_extras=True).get(key)
    if kind == Name and "regex" in cause:
        return f"{key} must be 1 to 64 ASCII letters and digits, with any '_', '.' or '-' inside"
    if isinstance(kind, EnumType):
        return f"{cause} - at `{key}`: choose from {', '.join(kind)}"
    return message.replace("`$.", "`")


def _refuse_unknown(table: dict[str, Any], known: Iterable[str], where: str) -> None:
    for key in table:
        if key not in known:
            key = key[:64]
            [nearest] = difflib.get_close_matches(key.lower(), known, n=1, cutoff=0)
            raise CornhillError(f"unknown key {key!r} {where}: the nearest known is {nearest!r}")
