"""Who may do what. Only a matching `permit`, with no `forbid` and no error, allows.

Each caller's verdicts are kept until anything that they depend on changes.
"""

from collections.abc import Callable, Container, Mapping
from importlib import resources
from typing import Literal, NamedTuple

import structlog
from msgspec import Struct

from cornhill.access.cedar import Opinion, Parsed, evaluate, parse
from cornhill.access.questions import Principal, question
from cornhill.model.codes import Code
from cornhill.model.errors import CornhillError
from cornhill.model.policies import BUILT_IN, Action, Mode, PolicySet, PolicyTables
from cornhill.model.refusals import refusal

BUILT_IN_TEXT = resources.files(__package__).joinpath("built_in.cedar").read_text()
NOTE_KIND = "policy"
"""Under which the store keeps notes."""

log = structlog.get_logger()

Source = Literal["enforce", "shadow", "recovery"]


class Note(Struct, frozen=True):
    """A decision worth recording: a denial, a shadow set's verdict or a use of recovery."""

    principal: str
    action: Action
    resource: str
    mode: Source
    allowed: bool
    reasons: tuple[str, ...]


class Verdict(NamedTuple):
    allowed: bool
    notes: tuple[Note, ...]


_PLAIN_YES = Verdict(True, ())


class Rights:
    """What one caller may do."""

    __slots__ = ("_policies", "_verdicts", "_version", "principal")

    def __init__(self, policies: "Policies", principal: Principal) -> None:
        self.principal = principal
        self._policies = policies
        self._version = policies.version
        self._verdicts: dict[tuple[Action, str | None], Verdict] = {}

    def require(self, action: Action, symbol: str | None = None) -> None:
        """Raise `Refusal` unless it is allowed on the venue, and on the market if one is named."""
        if self._version != self._policies.version:
            self._version, self._verdicts = self._policies.version, {}
        if self._verdicts.get((action, symbol)) is not _PLAIN_YES:
            self._consider(action, symbol if symbol in self._policies.symbols else None)

    def under(self, label: str) -> "Rights":
        """The same caller's rights over an account with another label."""
        return Rights(self._policies, self.principal._replace(label=label))

    def _consider(self, action: Action, symbol: str | None) -> None:
        verdict = self._verdicts.get((action, symbol))
        if verdict is None:
            verdict = self._policies.decide(self.principal, action, symbol)
            self._verdicts[action, symbol] = verdict
        for note in verdict.notes:
            self._policies.record(note)
        if not verdict.allowed:
            if not self.principal.subject:
                raise refusal(Code.UNAUTHENTICATED, "send the header Authorization: Bearer TOKEN")
            where = "" if symbol is None else f" on {symbol}"
            raise refusal(Code.FORBIDDEN, f"this token is not allowed {action}{where}")
        if self.principal.is_recovery:
            log.warning("a recovery token was used", actor=self.principal.subject, action=action)


class Policies:
    def __init__(
        self,
        venue: str,
        tables: PolicyTables,
        symbols: Container[str | None],
        record: Callable[[Note], None],
    ) -> None:
        """`tables` and `symbols` are the venue's own. Raises if a set cannot be parsed."""
        self.symbols = symbols
        self.record = record
        self.version = 0
        self.watchers: list[Callable[[], None]] = []
        """Called after each change, so that open streams can ask again."""
        self.anonymous = Rights(self, Principal())
        self._venue = f"Venue:{venue}"
        self._tables = tables
        self._parsed: dict[str, Parsed] = {}  # by text
        self._enforced: dict[str, Parsed] = {}
        self._shadowed: dict[str, Parsed] = {}
        try:
            self._load()
        except CornhillError as error:
            raise CornhillError(f"{error}. Fix it under the release that saved it.") from None

    def sets(self) -> dict[str, PolicySet]:
        stored = self._tables.sets
        mode = stored[BUILT_IN].mode if BUILT_IN in stored else Mode.ENFORCE
        return stored | {BUILT_IN: PolicySet(id=BUILT_IN, text=BUILT_IN_TEXT, mode=mode)}

    def reload(self) -> None:
        try:
            self._load()
        except CornhillError as error:
            log.error("the last good policy sets stay in force", cause=str(error))
        self.version += 1
        for watch in self.watchers:
            watch()

    def decide(self, principal: Principal, action: Action, symbol: str | None) -> Verdict:
        resource = self._resources(symbol)[-1]

        def note(mode: Source, opinion: Opinion) -> Note:
            return Note(principal.entity, action, resource, mode, opinion.allows, opinion.reasons)

        if principal.is_recovery:
            opinion = Opinion(permits=("recovery",) if action.resource == "policies" else ())
            return Verdict(opinion.allows, (note("recovery", opinion),))
        opinion = self.rehearse(principal, action, symbol, {})
        notes = [] if opinion.allows else [note("enforce", opinion)]
        for id, parsed in self._shadowed.items():
            if self._ask({id: parsed}, principal, action, resource).reasons:
                notes.append(note("shadow", self.rehearse(principal, action, symbol, {id: parsed})))
        return Verdict(opinion.allows, tuple(notes)) if notes else _PLAIN_YES

    def rehearse(
        self, principal: Principal, action: Action, symbol: str | None, more: Mapping[str, Parsed]
    ) -> Opinion:
        """The decision if `more` were enforced too, each in place of any set with its id."""
        if principal.scopes is not None and action not in principal.scopes:
            return Opinion(forbids=("the key's scopes",))
        # A key must not escape a `forbid` by dropping the role that it names.
        creator = principal._replace(roles=principal.roles | principal.dropped_roles)
        for each in dict.fromkeys([creator, principal]):
            for resource in self._resources(symbol):
                opinion = self._ask({**self._enforced, **more}, each, action, resource)
                if not opinion.allows:
                    return opinion
        return opinion

    def _ask(
        self, sets: Mapping[str, Parsed], principal: Principal, action: Action, resource: str
    ) -> Opinion:
        return evaluate(sets, question(self._tables, principal, action, resource))

    def _resources(self, symbol: str | None) -> list[str]:
        return [self._venue] if symbol is None else [self._venue, f"Market:{symbol}"]

    def _load(self) -> None:
        """All of the sets, or none."""
        sets = [each for each in self.sets().values() if each.mode is not Mode.DISABLED]
        known = self._parsed
        parsed = {s.text: known[s.text] if s.text in known else parse(s.id, s.text) for s in sets}
        self._parsed = parsed
        self._enforced = {s.id: parsed[s.text] for s in sets if s.mode is Mode.ENFORCE}
        self._shadowed = {s.id: parsed[s.text] for s in sets if s.mode is Mode.SHADOW}
