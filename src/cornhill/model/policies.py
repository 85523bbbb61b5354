"""What policies are made of: actions, policy sets, and the relations and attributes they read."""

from enum import StrEnum
from typing import Annotated, Any

from msgspec import Meta

from cornhill.model.inputs import END, Input, Name, require

BUILT_IN = "built-in"
"""The id of the set that ships in the package. The journal holds only its mode."""
MEMBER = "member"
"""The relation that puts its subject in a group."""
MAX_SETS = 100
MAX_TEXT = 65_536

Entity = Annotated[
    str, Meta(pattern=r"^(User|Group|Role|Customer|Market|Venue):[^\x00-\x1f\x7f]{1,400}" + END)
]
"""`User:ana` is Cedar's `User::"ana"`."""
Word = Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,63}" + END)]
PolicyText = Annotated[str, Meta(max_length=MAX_TEXT)]
_Short = Annotated[str, Meta(max_length=255)]
Value = (
    bool
    | Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
    | _Short
    | Annotated[tuple[_Short, ...], Meta(max_length=100)]
)


class Action(StrEnum):
    """Keys store these as scopes: never rename one."""

    MARKETS_READ = "markets:read"
    MARKETS_WRITE = "markets:write"
    ORDERS_READ = "orders:read"
    ORDERS_WRITE = "orders:write"
    ACCOUNT_READ = "account:read"
    KEYS_READ = "keys:read"
    KEYS_WRITE = "keys:write"
    LIMITS_READ = "limits:read"
    LIMITS_WRITE = "limits:write"
    KILL_SWITCHES_READ = "kill-switches:read"
    KILL_SWITCHES_WRITE = "kill-switches:write"
    PARTICIPANTS_READ = "participants:read"
    PARTICIPANTS_WRITE = "participants:write"
    TRANSFERS_READ = "transfers:read"
    TRANSFERS_WRITE = "transfers:write"
    FEEDS_READ = "feeds:read"
    FEEDS_WRITE = "feeds:write"
    MARGIN_READ = "margin:read"
    MARGIN_WRITE = "margin:write"
    VENUE_READ = "venue:read"
    VENUE_WRITE = "venue:write"
    EVENTS_READ = "events:read"
    EVENTS_WRITE = "events:write"
    AUDIT_READ = "audit:read"
    POLICIES_READ = "policies:read"
    POLICIES_WRITE = "policies:write"

    @property
    def resource(self) -> str:
        return self.value.partition(":")[0]

    @property
    def verb(self) -> str:
        return self.value.partition(":")[2]


class Mode(StrEnum):
    ENFORCE = "enforce"
    SHADOW = "shadow"
    DISABLED = "disabled"


class PolicySet(Input, frozen=True, kw_only=True):
    id: Name
    text: PolicyText
    mode: Mode


class Relation(Input, frozen=True, kw_only=True):
    """`subject` is a `relation` of `object`."""

    subject: Entity
    relation: Word
    object: Entity

    def check(self) -> None:
        is_group = self.object.startswith("Group:")
        require(is_group or self.relation != MEMBER, "only a Group has members")

    @property
    def key(self) -> str:
        return f"{self.subject}\n{self.relation}\n{self.object}"


class Attribute(Input, frozen=True, kw_only=True):
    entity: Entity
    name: Word
    value: Value

    @property
    def key(self) -> str:
        return f"{self.entity}\n{self.name}"


PolicyRecord = PolicySet | Relation | Attribute
POLICY_KINDS = ("policy_set", "relation", "attribute")
"""Their kinds in the journal."""


class PolicyTables:
    """The records in force. The core writes them, and `access` reads them."""

    def __init__(self) -> None:
        self.sets: dict[str, PolicySet] = {}
        self.relations: dict[str, dict[str, Relation]] = {}  # by subject, then key
        self.attributes: dict[str, dict[str, Attribute]] = {}  # by entity, then key

    def add(self, record: PolicyRecord) -> None:
        match record:
            case PolicySet():
                self.sets[record.id] = record
            case Relation():
                self.relations.setdefault(record.subject, {})[record.key] = record
            case Attribute():
                self.attributes.setdefault(record.entity, {})[record.key] = record

    def remove(self, record: PolicyRecord) -> None:
        match record:
            case PolicySet():
                del self.sets[record.id]
            case Relation():
                _remove(self.relations, record.subject, record.key)
            case Attribute():
                _remove(self.attributes, record.entity, record.key)


def _remove(table: dict[str, dict[str, Any]], entity: str, key: str) -> None:
    del table[entity][key]
    if not table[entity]:
        del table[entity]
