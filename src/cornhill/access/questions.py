"""A request as Cedar sees it. It carries only the entities that it touches, so it stays small."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from cornhill.access.cedar import Question
from cornhill.model.policies import MEMBER, Action, PolicyTables, Relation
from cornhill.model.records import Role


class Principal(NamedTuple):
    """Everything about a caller that a decision depends on. Without a subject it is anonymous."""

    subject: str = ""
    roles: frozenset[Role] = frozenset()
    customer: str = ""
    label: str = ""
    is_key: bool = False
    scopes: frozenset[Action] | None = None
    dropped_roles: frozenset[Role] = frozenset()
    """Those that a key's creator had and the key lacks."""
    is_recovery: bool = False

    @property
    def entity(self) -> str:
        return f"User:{self.subject}" if self.subject else "Anonymous:"


def question(tables: PolicyTables, principal: Principal, action: Action, resource: str) -> Question:
    given = [f"Role:{role}" for role in principal.roles]
    if principal.customer:
        given.append(f"Customer:{principal.customer}")
    selves = with_groups(tables, [principal.entity, *given])
    places = with_groups(tables, [resource])
    parents: dict[str, set[str]] = {name: set() for name in selves | places}
    parents[principal.entity] = selves - {principal.entity}
    parents[resource] = places - {resource}
    parents[f"Action:{action}"] = {f"Action:{action.verb}"}
    request = {
        "principal": _uid(principal.entity),
        "action": _uid(f"Action:{action}"),
        "resource": _uid(resource),
        "context": {
            "label": principal.label,
            "is_key": principal.is_key,
            "relations": sorted(relations_between(tables, selves, places)),
        },
    }
    return Question(request, [_entity(tables, name, above) for name, above in parents.items()])


def with_groups(tables: PolicyTables, entities: Iterable[str]) -> set[str]:
    """The entities, and every group that they are in, however indirectly. A cycle is harmless."""
    found = set(entities)
    newest = set(found)
    while newest:
        newest = {r.object for r in _relations_of(tables, newest) if r.relation == MEMBER} - found
        found |= newest
    return found


def relations_between(tables: PolicyTables, subjects: set[str], objects: set[str]) -> set[str]:
    return {each.relation for each in _relations_of(tables, subjects) if each.object in objects}


def _relations_of(tables: PolicyTables, subjects: set[str]) -> list[Relation]:
    return [each for subject in subjects for each in tables.relations.get(subject, {}).values()]


def _entity(tables: PolicyTables, name: str, parents: set[str]) -> dict[str, Any]:
    attributes = {each.name: each.value for each in tables.attributes.get(name, {}).values()}
    return {"uid": _uid(name), "attrs": attributes, "parents": [_uid(each) for each in parents]}


def _uid(name: str) -> dict[str, str]:
    kind, _, id = name.partition(":")
    return {"type": kind, "id": id}
