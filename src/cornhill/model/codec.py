"""Commands and events to and from the journal's JSON, which carries integers of any size.

The kinds named here are stored: never rename or reuse one.
"""

from collections.abc import Callable, Iterable
from operator import attrgetter
from sys import intern
from types import GenericAlias
from typing import Any, Final, cast, final, get_args

import msgspec

from cornhill.model import commands, definition, fix, margin, policies, records, sources
from cornhill.model.commands import Command
from cornhill.model.definition import usage_key
from cornhill.model.entries import Batch, Change, Entry, Event, StoredEntry
from cornhill.model.events import (
    Balance,
    Deleted,
    Order,
    Payment,
    Position,
    Rejected,
    Spent,
    Trade,
    Unchanged,
)
from cornhill.model.json_writer import JsonWriter
from cornhill.model.listing import Listing
from cornhill.model.message import Message, write_message
from cornhill.model.orders import Amend, Cancel, Place


@final
class _Layout:
    """One class's kind, its key if it is a record, and how it is read."""

    def __init__(self, cls: Any, kind: str, key: Callable[[Any], str] | None = None) -> None:
        self.cls = cls
        self.kind = kind
        self.key = key
        self.is_native = issubclass(cls, Message)
        fields: dict[str, Any] = cls.FIELDS if self.is_native else {}
        # msgspec reads the array as a tuple, and `readers` finish the few fields that it cannot.
        self.stored: Any = cls
        self.readers: list[tuple[int, Callable[[Any], Any]]] = []
        if self.is_native:
            parts = [_reading(field) for field in fields.values()]
            self.stored = GenericAlias(tuple, tuple([stored | None for stored, _ in parts]))
            self.readers = [(i, read) for i, (_, read) in enumerate(parts) if read is not None]
        self.decode: Callable[[Any], Any] = msgspec.json.Decoder(self.stored).decode

    def read(self, body: msgspec.Raw) -> Any:
        decoded = self.decode(body)
        return self.build(decoded) if self.is_native else decoded

    def build(self, stored: tuple[Any, ...]) -> Any:
        values = list(stored)
        for index, read in self.readers:
            if values[index]:
                values[index] = read(values[index])
        return self.cls(*values)


def _reading(field: Any) -> tuple[Any, Callable[[Any], Any] | None]:
    """The type that a field is decoded as, and what then makes it the field's value."""
    if field is str:
        return str, intern  # a million orders then share each symbol and account
    if get_args(field):  # several enums
        return str, {
            member.value: member for enum in get_args(field) for member in enum
        }.__getitem__
    if issubclass(field, Message):
        nested = _Layout(field, "")
        return nested.stored, nested.build
    return field, None


def _only(record: object) -> str:
    return ""


def _balance_key(balance: Balance) -> str:
    return f"{balance.account}/{balance.asset}"


def _holding_key(record: Position | margin.Notice) -> str:
    return f"{record.account}/{record.symbol}"


def _wallet_key(record: margin.MarginCall | margin.Plan) -> str:
    return f"{record.owner}/{record.currency}"


def _spent_key(spent: Spent) -> str:
    # Neither name can hold a line break, though both can hold a slash.
    return f"{spent.account}/{spent.currency}/{spent.connection}\n{spent.customer}"


_LAYOUTS: Final = [
    _Layout(Place, "place"),
    _Layout(Amend, "amend"),
    _Layout(Cancel, "cancel"),
    _Layout(commands.CancelAll, "cancel_all"),
    _Layout(commands.OpenAccount, "open_account"),
    _Layout(commands.CreateKey, "create_key"),
    _Layout(commands.RevokeKey, "revoke_key"),
    _Layout(commands.SpendLink, "spend_link"),
    _Layout(commands.SignOut, "sign_out"),
    _Layout(commands.Define, "define"),
    _Layout(commands.MoveFunds, "move_funds"),
    _Layout(commands.EndSession, "end_session"),
    _Layout(commands.EndAllSessions, "end_all_sessions"),
    _Layout(commands.SetDeadMan, "set_dead_man"),
    _Layout(commands.SetKillSwitch, "set_kill_switch"),
    _Layout(commands.CorrectUsage, "correct_usage"),
    _Layout(commands.SetPhase, "set_phase"),
    _Layout(commands.FollowSchedules, "follow_schedules"),
    _Layout(commands.SetPreviousClose, "set_previous_close"),
    _Layout(commands.SetOutsideQuote, "set_outside_quote"),
    _Layout(commands.SetPreviousDays, "set_previous_days"),
    _Layout(commands.SetIndexValue, "set_index_value"),
    _Layout(commands.ClearQuotes, "clear_quotes"),
    _Layout(commands.PutPolicy, "put_policy"),
    _Layout(commands.RemovePolicy, "remove_policy"),
    _Layout(margin.SetMarginTerms, "set_margin_terms"),
    _Layout(margin.MoveMargin, "move_margin"),
    _Layout(margin.AcknowledgeCall, "acknowledge_call"),
    _Layout(margin.PriceOptions, "price_options"),
    _Layout(margin.GiveNotice, "give_notice"),
    _Layout(margin.Settle, "settle"),
    _Layout(margin.Deliver, "deliver"),
    _Layout(margin.ApplySplit, "apply_split"),
    _Layout(commands.Tick, "tick"),
    # Reports.
    _Layout(Rejected, "rejected"),
    _Layout(Unchanged, "unchanged"),
    _Layout(records.Audit, "audit"),
    _Layout(Payment, "payment"),
    _Layout(margin.FundingRound, "funding_round"),
    _Layout(margin.Deleveraged, "deleveraged"),
    _Layout(margin.Closeout, "closeout"),
    # Records, each with its key. Keyed by symbol, a trade lasts as its market's last trade.
    _Layout(Order, "order", lambda order: str(cast(Order, order).id)),
    _Layout(Trade, "trade", attrgetter("symbol")),
    _Layout(Balance, "balance", _balance_key),
    _Layout(Spent, "spent", _spent_key),
    _Layout(definition.Settings, "settings", _only),
    _Layout(definition.Asset, "asset", attrgetter("name")),
    _Layout(Listing, "market", attrgetter("symbol")),
    _Layout(definition.Limit, "limit", attrgetter("key")),
    _Layout(records.AccountOwner, "account", attrgetter("account")),
    _Layout(records.ApiKey, "key", attrgetter("id")),
    _Layout(records.Transfer, "transfer", attrgetter("id")),
    _Layout(definition.Customer, "customer", attrgetter("id")),
    _Layout(definition.Trader, "trader", attrgetter("id")),
    _Layout(definition.Connection, "connection", attrgetter("id")),
    _Layout(records.KillSwitch, "kill_switch", lambda switch: f"{switch.scope}/{switch.id}"),
    _Layout(records.SignIn, "sign_in", attrgetter("id")),
    _Layout(records.Correction, "correction", attrgetter("id")),
    _Layout(records.Adjustment, "adjustment", lambda a: usage_key(a.scope, a.id, a.currency)),
    _Layout(records.Debt, "debt", lambda d: f"{d.account}/{d.asset}/{d.currency}"),
    _Layout(records.VenuePhase, "venue_phase", _only),
    _Layout(records.MarketState, "market_state", attrgetter("symbol")),
    _Layout(records.OutsideQuote, "outside_quote", attrgetter("symbol")),
    _Layout(records.PreviousDay, "previous_day", lambda day: f"{day.symbol}/{day.date}"),
    _Layout(sources.Feed, "feed", attrgetter("name")),
    _Layout(sources.Index, "index", attrgetter("name")),
    _Layout(records.IndexValue, "index_value", attrgetter("name")),
    _Layout(records.Divisor, "divisor", attrgetter("name")),
    _Layout(records.DeadMan, "dead_man", attrgetter("account")),
    _Layout(policies.PolicySet, "policy_set", attrgetter("id")),
    _Layout(policies.Relation, "relation", attrgetter("key")),
    _Layout(policies.Attribute, "attribute", attrgetter("key")),
    _Layout(Position, "position", _holding_key),
    _Layout(margin.MarginTerms, "margin_terms", attrgetter("account")),
    _Layout(margin.RecentMoves, "recent_moves", attrgetter("account")),
    _Layout(margin.Mark, "mark", attrgetter("symbol")),
    _Layout(margin.OptionMark, "option_mark", attrgetter("symbol")),
    _Layout(margin.OptionRisk, "option_risk", attrgetter("symbol")),
    _Layout(margin.Priced, "priced", attrgetter("index")),
    _Layout(margin.Pulse, "pulse", _only),
    _Layout(margin.MarginCall, "margin_call", _wallet_key),
    _Layout(margin.Plan, "plan", _wallet_key),
    _Layout(margin.Budget, "budget", attrgetter("currency")),
    _Layout(margin.Window, "window", lambda window: f"{window.index}/{window.ends_ns}"),
    _Layout(margin.Settlement, "settlement", attrgetter("symbol")),
    _Layout(margin.Notice, "notice", _holding_key),
    _Layout(margin.Obligation, "obligation", lambda obligation: str(obligation.id)),
    _Layout(margin.Split, "split", attrgetter("id")),
    _Layout(records.Day, "day", _only),
    _Layout(records.Counters, "counters", _only),
    _Layout(records.FeedPosition, "feed_position", attrgetter("symbol")),
    _Layout(fix.FixSession, "fix_session", attrgetter("key")),
    _Layout(fix.FixMessages, "fix_messages", lambda kept: f"{kept.key}/{kept.messages[0][0]}"),
    _Layout(fix.FixName, "fix_name", lambda name: f"{name.account}/{name.name}"),
]
_BY_CLASS: Final = {layout.cls: layout for layout in _LAYOUTS}
_BY_KIND: Final = {layout.kind: layout for layout in _LAYOUTS}


_decode_batch: Final = msgspec.json.Decoder(Batch).decode


def encode_entry(sequence: int, time_ns: int, command: object, events: list[Event]) -> bytes:
    out = JsonWriter()
    out.open()
    out.integer(sequence)
    out.integer(time_ns)
    out.text(_BY_CLASS[type(command)].kind)
    write_message(out, command)
    _write_changes(out, cast(list[object], events))
    out.close()
    return out.done()


def encode_batch(entries: list[bytes], closing: Iterable[object]) -> bytes:
    """A frame's payload, one entry a line so that a segment can be read with `grep`."""
    records = JsonWriter()
    _write_changes(records, list(closing))
    return b"".join([b"[[\n", b",\n".join(entries), b"\n],", records.done(), b"]\n"])


def _write_changes(out: JsonWriter, events: list[object]) -> None:
    out.open()
    for event in events:
        out.open()
        if isinstance(event, Deleted):
            event.write(out)
        else:
            layout = _BY_CLASS[type(event)]
            out.text(layout.kind)
            if layout.key is None:
                out.value(None)
            else:
                out.text(layout.key(event))
            write_message(out, event)
        out.close()
    out.close()


def deletion(record: object) -> Deleted:
    """The event that removes `record` from the state."""
    kind, key = identity(record)
    return Deleted(kind, key)


def is_record(event: object) -> bool:
    """Whether it is kept as part of the state, unlike a report."""
    return _BY_CLASS[type(event)].key is not None


def identity(record: object) -> tuple[str, str]:
    """A record's kind and key."""
    layout = _BY_CLASS[type(record)]
    return layout.kind, cast(Callable[[Any], str], layout.key)(record)


def decode_batch(payload: bytes) -> Batch:
    """Read a frame's envelopes, leaving the body of each command and event undecoded."""
    return _decode_batch(payload)


def decode_entry(stored: StoredEntry) -> Entry:
    command: Command = _BY_KIND[stored.kind].read(stored.command)
    events = [decode_event(change) for change in stored.changes]
    return Entry(stored.sequence, stored.time_ns, command, events)


def decode_event(change: Change) -> Event:
    if not change.body:
        return Deleted(change.kind, change.key or "")
    event: Event = _BY_KIND[change.kind].read(change.body)
    return event
