"""The reject catalog. Names and numbers never change, and are the same on every protocol."""

from enum import StrEnum
from typing import Self


class Code(StrEnum):
    """A reason to refuse. Its value is its name."""

    number: int | None
    status: int
    """The HTTP status that carries it."""
    meaning: str

    def __new__(
        cls, name: str, number: int | None = None, status: int = 422, meaning: str = ""
    ) -> Self:
        code = str.__new__(cls, name)
        code._value_ = name
        code.number, code.status, code.meaning = number, status, meaning
        return code

    # Before the journal.
    MALFORMED = "Malformed", None, 400, "The request's structure or one of its values is invalid"
    UNAUTHENTICATED = "Unauthenticated", None, 401, "The token or key is missing, bad or expired"
    FORBIDDEN = "Forbidden", None, 403, "The caller's roles do not allow this"
    NOT_FOUND = "NotFound", None, 404, "There is no such route or thing"
    METHOD_NOT_ALLOWED = "MethodNotAllowed", None, 405, "The route does not take this method"
    TOO_LARGE = "TooLarge", None, 413, "The body is over 1 MiB"
    RATE_LIMITED = "RateLimited", None, 429, "A rate bucket is empty"
    RISK_UNAVAILABLE = "RiskUnavailable", None, 503, "The exchange is too busy; nothing was done"
    HISTORY_UNAVAILABLE = "HistoryUnavailable", None, 503, "The store is down or behind"
    OUTCOME_UNKNOWN = (
        "OutcomeUnknown",
        None,
        503,
        "The exchange stopped before it could confirm; the request may or may not have happened",
    )

    # Orders.
    DUPLICATE_ORDER = "DuplicateOrder", 6, 409, "The client order id was used with other terms"
    UNKNOWN_ORDER = "UnknownOrder", 5, 404, "This account never had that order"
    TOO_LATE = "TooLate", None, 409, "The order has already finished"

    # The gate, in its order.
    WRONG_USER_ID = "WrongUserId", 124, 422, "The account is not open"
    UNKNOWN_SYMBOL = "UnknownSymbol", 1, 422, "No market has this symbol"
    MISMATCH_PRICE_TICKSIZE = "MismatchPriceTicksize", 132, 422, "The price is off the tick grid"
    WRONG_QUANTITY = (
        "WrongQuantity",
        121,
        422,
        "The quantity is not positive, is off the step or is above the maximum",
    )
    WRONG_PRICE = "WrongPrice", 120, 422, "The price is not positive or is through the band"
    WRONG_EXEC_INST = "WrongExecInst", 144, 422, "The order's instructions contradict each other"
    WRONG_POST_ONLY = "WrongPostOnly", 123, 422, "A post-only order cannot rest, or would trade"
    ORDER_EXCEEDS_LIMIT = (
        "OrderExceedsLimit",
        3,
        422,
        "No limit applies, or the order would pass one",
    )
    INSUFFICIENT_FUNDS = "InsufficientFunds", None, 422, "Free funds do not cover it, fees included"

    # Administration.
    DUPLICATE_TRANSFER = "DuplicateTransfer", None, 409, "The id was used for another transfer"
    WRONG_SETTING = "WrongSetting", None, 422, "The change does not fit the venue as it stands"
    QUOTA_EXCEEDED = "QuotaExceeded", None, 422, "Too many accounts or API keys"
