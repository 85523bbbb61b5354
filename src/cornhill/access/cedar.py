"""Parsing and evaluating Cedar. Text is bounded first, since Cedar's parser recurses."""

import re
from collections.abc import Mapping
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from cornhill.model.errors import CornhillError

if TYPE_CHECKING:
    import cedarpy

MAX_DEPTH = 16
MAX_OPERATORS = 200
"""Of one policy. A chain of operators nests as deeply as brackets do."""

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"?|//[^\r\n]*', re.DOTALL)
_OPERATOR = re.compile(r"&&|\|\||[-+*!.\[]|\b(?:if|when|unless)\b")
_DEPTH_CHANGE = dict.fromkeys("([{", 1) | dict.fromkeys(")]}", -1)

Parsed: TypeAlias = "cedarpy.PolicySet"


class Question(NamedTuple):
    request: dict[str, Any]
    entities: list[dict[str, Any]]


class Opinion(NamedTuple):
    """The policies that matched, as `set/policy`, and the errors met."""

    permits: tuple[str, ...] = ()
    forbids: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()

    @property
    def allows(self) -> bool:
        """Cedar alone would skip a `forbid` that errors, and allow."""
        return bool(self.permits) and not self.forbids and not self.errors

    @property
    def reasons(self) -> tuple[str, ...]:
        return self.errors + self.forbids or self.permits

    def joined(self, other: "Opinion") -> "Opinion":
        return Opinion(*(ours + theirs for ours, theirs in zip(self, other, strict=True)))


def parse(id: str, text: str) -> Parsed:
    import cedarpy  # slow, so a server starts its store first

    try:
        _check_bounds(text)
        return cedarpy.PolicySet.from_str(text)
    except ValueError as error:
        raise CornhillError(f"policy set {id} cannot be parsed: {_one_line(error)}") from None


def evaluate(sets: Mapping[str, Parsed], question: Question) -> Opinion:
    opinion = Opinion()
    for id, parsed in sets.items():
        opinion = opinion.joined(_evaluate(id, parsed, question))
    return opinion


def _evaluate(id: str, parsed: Parsed, question: Question) -> Opinion:
    import cedarpy

    result = cedarpy.is_authorized(question.request, parsed, question.entities)
    found = result.diagnostics
    labels = found.id_annotations_by_reason
    matched = tuple(sorted(f"{id}/{labels.get(name) or name}" for name in found.reasons))
    errors = tuple(f"{id}: {_one_line(error)}" for error in found.errors)
    return Opinion(matched, (), errors) if result.allowed else Opinion((), matched, errors)


def _check_bounds(text: str) -> None:
    code = _STRING_OR_COMMENT.sub(" ", text)
    if max(accumulate(_DEPTH_CHANGE.get(each, 0) for each in code), default=0) > MAX_DEPTH:
        raise ValueError(f"brackets nest at most {MAX_DEPTH} deep")
    if any(len(_OPERATOR.findall(policy)) > MAX_OPERATORS for policy in code.split(";")):
        raise ValueError(f"a policy has at most {MAX_OPERATORS} operators, so split it")
    if "?" in code:
        raise ValueError("a template would never apply, so name its principal and resource")


def _one_line(error: object) -> str:
    return " ".join(str(error).split())[:300]
