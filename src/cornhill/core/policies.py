"""Storing policy sets, relations and attributes. The core never evaluates them."""

from cornhill.core.state import State
from cornhill.model.codes import Code
from cornhill.model.commands import PutPolicy, RemovePolicy
from cornhill.model.events import Rejected
from cornhill.model.policies import BUILT_IN, MAX_SETS, POLICY_KINDS, PolicySet


def put(state: State, command: PutPolicy) -> Rejected | None:
    if command.set is not None and _is_one_too_many(state, command.set):
        return Rejected(Code.QUOTA_EXCEEDED, f"a venue has at most {MAX_SETS} policy sets")
    for record in command.records:
        state.put(record, command.actor)
    return None


def remove(state: State, command: RemovePolicy) -> Rejected | None:
    record = state.records.get((command.kind, command.key))
    if record is None or command.kind not in POLICY_KINDS:
        return Rejected(Code.NOT_FOUND, f"there is no such {command.kind}")
    state.delete(record, command.actor)
    return None


def _is_one_too_many(state: State, policy_set: PolicySet) -> bool:
    return len({*state.policies.sets, policy_set.id} - {BUILT_IN}) > MAX_SETS
