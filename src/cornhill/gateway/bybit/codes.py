"""Bybit's number for each of our codes: the one that makes a client raise the right exception."""

from typing import Final

from cornhill.model.codes import Code
from cornhill.model.errors import CornhillError
from cornhill.model.refusals import Refusal, refusal

WRONG_TIME: Final = 10002
WRONG_SIGNATURE: Final = 10004

_INVALID_ORDER: Final = 110003
_NUMBERS: Final = {
    Code.MALFORMED: 10001,
    Code.TOO_LARGE: 10001,
    Code.UNKNOWN_SYMBOL: 10001,
    Code.WRONG_SETTING: 10001,
    Code.UNAUTHENTICATED: 10003,
    Code.FORBIDDEN: 10005,
    Code.RATE_LIMITED: 10006,
    Code.CLIENT_SUSPENDED: 10008,
    Code.WRONG_USER_ID: 10008,
    Code.RISK_UNAVAILABLE: 10016,
    Code.HISTORY_UNAVAILABLE: 10016,
    Code.NOT_FOUND: 10017,
    Code.METHOD_NOT_ALLOWED: 10017,
    Code.UNKNOWN_ORDER: 110001,
    Code.TOO_LATE: 110001,
    Code.MARGIN_INSUFFICIENT: 110007,
    Code.WRONG_REDUCE_ONLY: 110017,
    Code.ONLY_REDUCING: 110017,
    Code.DUPLICATE_ORDER: 110072,
    Code.OUTCOME_UNKNOWN: 170007,  # a timeout, which no client takes for a rejection
    Code.INSUFFICIENT_FUNDS: 170131,
}


def unproven(number: int, detail: str) -> Refusal:
    """A failure to authenticate that Bybit tells apart from an unknown key."""
    refused = refusal(Code.UNAUTHENTICATED, detail)
    refused.problem.number = number
    return refused


def as_refusal(error: CornhillError) -> Refusal:
    return error if isinstance(error, Refusal) else refusal(Code.MALFORMED, str(error))


def ret_code(refused: Refusal) -> int:
    problem = refused.problem
    if problem.code is Code.UNAUTHENTICATED and problem.number is not None:
        return problem.number
    return _NUMBERS.get(problem.code, _INVALID_ORDER)
