"""Outside clearing figures and corrections to one scope's spent credit, until the day ends."""

from cornhill.core.state import State
from cornhill.model.codes import Code
from cornhill.model.commands import CorrectUsage
from cornhill.model.definition import Scope
from cornhill.model.events import Rejected
from cornhill.model.records import Adjustment


def correct_usage(state: State, command: CorrectUsage) -> Rejected | None:
    correction = command.correction
    earlier = state.records.get(("correction", correction.id))
    if earlier == correction:
        return None
    if earlier is not None:
        return Rejected(Code.DUPLICATE_TRANSFER, f"correction {correction.id} had other terms")
    if correction.currency not in state.assets:
        return Rejected(Code.WRONG_SETTING, f"there is no asset {correction.currency}")
    if correction.scope is Scope.DEFAULT:
        return Rejected(Code.WRONG_SETTING, "the default limit's usage is each trader's own")
    if correction.kind == "clearing" and correction.amount < 0:
        return Rejected(Code.WRONG_QUANTITY, "a clearing figure only adds: send a correction")

    usage = state.credit.usage(correction.scope, correction.scope_id, correction.currency)
    adjusted = max(usage.adjusted + correction.amount, -usage.spent)  # never below zero in all
    state.put(correction, command.actor)
    state.put(Adjustment(usage.scope, usage.id, usage.currency, adjusted), command.actor)
    return None
