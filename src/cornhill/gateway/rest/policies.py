"""Policy sets, and the relations and attributes that they read. A change applies at once."""

from typing import TypeVar

from msgspec import Struct, json, structs

from cornhill.access.cedar import Parsed, parse
from cornhill.access.policies import NOTE_KIND, Note
from cornhill.access.questions import Principal, relations_between, with_groups
from cornhill.gateway.rest.requests import convert_fields
from cornhill.gateway.rest.routing import Call, Fields, Items, Paging, PagingByName, Routes, items
from cornhill.model.codec import identity
from cornhill.model.codes import Code
from cornhill.model.commands import PutPolicy, RemovePolicy
from cornhill.model.errors import CornhillError
from cornhill.model.inputs import Name, Text
from cornhill.model.policies import (
    BUILT_IN,
    MEMBER,
    Action,
    Attribute,
    Entity,
    Mode,
    PolicyRecord,
    PolicySet,
    PolicyText,
    Relation,
    Word,
)
from cornhill.model.records import Role
from cornhill.model.refusals import refusal
from cornhill.model.requests import Symbol
from cornhill.store.queries import Observation, ObservationsOf

routes = Routes()

Record = TypeVar("Record", bound=PolicyRecord)


class SetRequest(Fields, kw_only=True):
    """Without a `mode`, a new set is enforced and an existing one keeps its own."""

    text: PolicyText
    mode: Mode | None = None


class Trial(Fields, kw_only=True):
    """Without a `subject` the caller is anonymous. `set` counts as enforced, with any `text`."""

    action: Action
    symbol: Symbol | None = None
    subject: Text | None = None
    roles: frozenset[Role] = frozenset()
    label: Name = "main"
    is_key: bool = False
    set: Name | None = None
    text: PolicyText | None = None


class TrialReport(Struct):
    allowed: bool
    reasons: tuple[str, ...]


class PolicyDecision(Note, frozen=True):
    """It was made `count` times in the second after `time`."""

    id: str
    time: str
    count: int


class RelationFilter(PagingByName, kw_only=True):
    subject: Entity | None = None
    object: Entity | None = None


class RelationName(Fields, kw_only=True):
    subject: Entity
    relation: Word
    object: Entity


class RelationCheck(Struct):
    holds: bool


class AttributeFilter(PagingByName, kw_only=True):
    entity: Entity | None = None


class AttributeName(Fields, kw_only=True):
    entity: Entity
    name: Word


@routes.add("GET", "/v1/admin/policy-sets", Action.POLICIES_READ)
def list_policy_sets(call: Call, query: PagingByName) -> Items[PolicySet]:
    """Every policy set, the built-in one included."""
    return query.page(call.venue.policies.sets(), lambda record: record)


@routes.add("GET", "/v1/admin/policy-sets/{id}", Action.POLICIES_READ)
def get_policy_set(call: Call, id: str) -> PolicySet:
    """One policy set."""
    found = call.venue.policies.sets().get(id)
    if found is None:
        raise refusal(Code.NOT_FOUND, f"there is no policy set {id[:64]!r}")
    return found


@routes.add("PUT", "/v1/admin/policy-sets/{id}", Action.POLICIES_WRITE)
def put_policy_set(call: Call, id: str, body: SetRequest) -> PolicySet:
    """Create or replace a policy set. Text that cannot be parsed is refused."""
    _refuse_built_in(id)
    old = call.venue.policies.sets().get(id)
    mode = body.mode or (Mode.ENFORCE if old is None else old.mode)
    record = convert_fields({"id": id, "text": body.text, "mode": mode}, PolicySet)
    _parse(id, body.text)
    call.venue.operate(PutPolicy(call.caller.trader, set=record))
    return record


@routes.add("DELETE", "/v1/admin/policy-sets/{id}", Action.POLICIES_WRITE)
def remove_policy_set(call: Call, id: str) -> PolicySet:
    """Remove a policy set."""
    _refuse_built_in(id)
    return _remove(call, get_policy_set(call, id))


@routes.add("POST", "/v1/admin/policy-sets/{id}/enforce", Action.POLICIES_WRITE)
def enforce_policy_set(call: Call, id: str) -> PolicySet:
    """The set decides."""
    return _set_mode(call, id, Mode.ENFORCE)


@routes.add("POST", "/v1/admin/policy-sets/{id}/shadow", Action.POLICIES_WRITE)
def shadow_policy_set(call: Call, id: str) -> PolicySet:
    """The set's verdicts are recorded, and decide nothing."""
    return _set_mode(call, id, Mode.SHADOW)


@routes.add("POST", "/v1/admin/policy-sets/{id}/disable", Action.POLICIES_WRITE)
def disable_policy_set(call: Call, id: str) -> PolicySet:
    """The set is kept, and not evaluated."""
    return _set_mode(call, id, Mode.DISABLED)


@routes.add("POST", "/v1/admin/policy-sets/test", Action.POLICIES_READ)
def test_policy_sets(call: Call, body: Trial) -> TrialReport:
    """What the policies would decide, with nothing changed or recorded."""
    venue, principal, more = call.venue, Principal(), {}
    if body.subject is not None:
        customer = venue.state.participants.customer_of(body.subject)
        principal = Principal(body.subject, body.roles, customer, body.label, body.is_key)
    if body.set is not None or body.text is not None:
        id = body.set or "draft"
        more[id] = _parse(id, get_policy_set(call, id).text if body.text is None else body.text)
    opinion = venue.policies.rehearse(principal, body.action, body.symbol, more)
    return TrialReport(opinion.allows, opinion.reasons)


@routes.add("GET", "/v1/admin/policy-decisions", Action.POLICIES_READ)
async def list_policy_decisions(call: Call, query: Paging) -> Items[PolicyDecision]:
    """Denials, the verdicts of shadow sets, and uses of a recovery token."""

    def report(seen: Observation) -> PolicyDecision:
        note = structs.asdict(json.decode(seen.data, type=Note))
        return PolicyDecision(**note, id=seen.id, time=seen.time, count=seen.count)

    return items(await call.venue.ask(ObservationsOf(NOTE_KIND, **query.cursor())), report)


@routes.add("GET", "/v1/admin/relations", Action.POLICIES_READ)
def list_relations(call: Call, query: RelationFilter) -> Items[Relation]:
    """The stored relations."""
    found = {
        key: relation
        for subject, relations in call.venue.state.policies.relations.items()
        for key, relation in relations.items()
        if query.subject in (None, subject) and query.object in (None, relation.object)
    }
    return query.page(found, lambda record: record)


@routes.add("PUT", "/v1/admin/relations", Action.POLICIES_WRITE)
def put_relation(call: Call, body: Relation) -> Relation:
    """Store a relation. `member` puts its subject in a group."""
    call.venue.operate(PutPolicy(call.caller.trader, relation=body))
    return body


@routes.add("DELETE", "/v1/admin/relations", Action.POLICIES_WRITE)
def remove_relation(call: Call, query: RelationName) -> Relation:
    """Remove a relation."""
    return _remove(call, convert_fields(structs.asdict(query), Relation))


@routes.add("POST", "/v1/admin/relations/check", Action.POLICIES_READ)
def check_relation(call: Call, body: RelationName) -> RelationCheck:
    """Whether a relation holds, directly or through the groups of either side."""
    tables = call.venue.state.policies
    subjects = with_groups(tables, [body.subject])
    objects = {body.object} if body.relation == MEMBER else with_groups(tables, [body.object])
    return RelationCheck(body.relation in relations_between(tables, subjects, objects))


@routes.add("GET", "/v1/admin/attributes", Action.POLICIES_READ)
def list_attributes(call: Call, query: AttributeFilter) -> Items[Attribute]:
    """The stored attributes."""
    found = {
        key: attribute
        for entity, attributes in call.venue.state.policies.attributes.items()
        for key, attribute in attributes.items()
        if query.entity in (None, entity)
    }
    return query.page(found, lambda record: record)


@routes.add("PUT", "/v1/admin/attributes", Action.POLICIES_WRITE)
def put_attribute(call: Call, body: Attribute) -> Attribute:
    """Create or replace one attribute of an entity."""
    call.venue.operate(PutPolicy(call.caller.trader, attribute=body))
    return body


@routes.add("DELETE", "/v1/admin/attributes", Action.POLICIES_WRITE)
def remove_attribute(call: Call, query: AttributeName) -> Attribute:
    """Remove one attribute of an entity."""
    for attribute in call.venue.state.policies.attributes.get(query.entity, {}).values():
        if attribute.name == query.name:
            return _remove(call, attribute)
    raise refusal(Code.NOT_FOUND, f"{query.entity} has no attribute {query.name}")


def _set_mode(call: Call, id: str, mode: Mode) -> PolicySet:
    record = structs.replace(get_policy_set(call, id), mode=mode)
    if mode is not Mode.DISABLED:
        _parse(id, record.text)
    stored = structs.replace(record, text="") if id == BUILT_IN else record
    call.venue.operate(PutPolicy(call.caller.trader, set=stored))
    return record


def _remove(call: Call, record: Record) -> Record:
    call.venue.operate(RemovePolicy(call.caller.trader, *identity(record)))
    return record


def _parse(id: str, text: str) -> Parsed:
    try:
        return parse(id, text)
    except CornhillError as error:
        raise refusal(Code.WRONG_SETTING, str(error)) from None


def _refuse_built_in(id: str) -> None:
    if id == BUILT_IN:
        detail = "only the built-in set's mode can change: save a copy, and disable this one"
        raise refusal(Code.WRONG_SETTING, detail)
