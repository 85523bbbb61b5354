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
    FORBIDDEN = "Forbidden", None, 403, "The policies do not allow this"
    NOT_FOUND = "NotFound", None, 404, "There is no such route or thing"
    METHOD_NOT_ALLOWED = "MethodNotAllowed", None, 405, "The route does not take this method"
    TOO_LARGE = "TooLarge", None, 413, "The body is over 1 MiB"
    RATE_LIMITED = "RateLimited", None, 429, "A rate bucket is empty"
    RISK_UNAVAILABLE = "RiskUnavailable", None, 503, "The exchange is too busy; nothing was done"
    HISTORY_UNAVAILABLE = "HistoryUnavailable", None, 503, "The store is down or behind"
    FEED_GAP = "feed_gap_detected", None, 503, "The feed has lost messages, and is resynchronising"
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
    CLIENT_SUSPENDED = (
        "ClientSuspended",
        105,
        422,
        "The connection is suspended, or a kill switch is on",
    )
    WRONG_USER_ID = "WrongUserId", 124, 422, "The trader, customer or account may not trade"
    UNKNOWN_SYMBOL = "UnknownSymbol", 1, 422, "No market has this symbol"
    INVALID_SECURITY_ID = "InvalidSecurityId", 102, 422, "The ISIN is not the market's"
    WRONG_ORDER_BOOK = "WrongOrderBook", 142, 422, "The connection is not granted this book"
    EXCHANGE_CLOSED = "ExchangeClosed", 2, 422, "The venue is closed"
    EXCHANGE_HALTED = "ExchangeHalted", 108, 422, "The venue is halted"
    EXCHANGE_POSTPONED = "ExchangePostponed", 113, 422, "The opening is postponed"
    EXCHANGE_PREOPEN = "ExchangePreopen", 114, 422, "Pre-open takes only day limit orders"
    SECURITY_HALTED_ATS = "SecurityHaltedAts", 109, 422, "The market is halted here"
    SECURITY_HALTED_PRIMARY = "SecurityHaltedPrimary", 110, 422, "Its listing venue has halted it"
    SECURITY_HOLIDAY = "SecurityHoliday", 111, 422, "The market is on holiday"
    SECURITY_TRADING_CLOSED = "SecurityTradingClosed", 112, 422, "The market is closed"
    WRONG_CURRENCY = "WrongCurrency", 119, 422, "The currency is not the market's"
    WRONG_ORDER_TYPE = "WrongOrderType", 104, 422, "The market does not take this type"
    WRONG_TIME_IN_FORCE = "WrongTimeInForce", 130, 422, "The time in force or expiry is not allowed"
    MISMATCH_PRICE_TICKSIZE = "MismatchPriceTicksize", 132, 422, "A price is off the tick grid"
    ODD_LOT = "OddLot", 125, 422, "The quantity is on the wrong side of one board lot"
    MIXED_LOT = "MixedLot", 126, 422, "The quantity is board lots plus a part of one"
    WRONG_MAX_FLOOR = "WrongMaxFloor", 140, 422, "The display quantity does not fit the order"
    WRONG_QUANTITY = "WrongQuantity", 121, 422, "The quantity is off the step or out of range"
    WRONG_PRICE = "WrongPrice", 120, 422, "The price is not positive, or is out of bounds"
    NOT_LARGE_IN_SCALE = "NotLargeInScale", 117, 422, "The order is too small to be hidden"
    WRONG_VISIBLE_FLAG = "WrongVisibleFlag", 116, 422, "A market peg cannot be hidden"
    STOCK_NOT_SHORTABLE = "StockNotShortable", 101, 422, "The market does not take this short sale"
    WRONG_EXEC_INST = "WrongExecInst", 144, 422, "The order's instructions contradict each other"
    WRONG_PEG_DIFFERENCE = "WrongPegDifference", 141, 422, "A midpoint peg takes no offset"
    EBBO_NOT_ALLOWED = "EbboNotAllowed", 122, 422, "This peg cannot follow outside quotes"
    WRONG_POST_ONLY = "WrongPostOnly", 123, 422, "A post-only order cannot rest, or would trade"
    WRONG_CROSS_TYPE = "WrongCrossType", 134, 422, "A cross is basis, contingent or internal"
    WRONG_BYPASS_MARKER = "WrongBypassMarker", 131, 422, "A cross needs bypass, and bypass IOC"
    WRONG_ORDER_CAPACITY = (
        "WrongOrderCapacity",
        118,
        422,
        "The connection may not use this capacity",
    )
    INVALID_ENTITLEMENT = "InvalidEntitlement", 135, 422, "The connection lacks an entitlement"
    WRONG_PRICE_PROTECTION = "WrongPriceProtection", 133, 422, "There is no outside quote to use"
    ORDER_EXCEEDS_LIMIT = "OrderExceedsLimit", 3, 422, "No limit applies, or it would pass one"
    INSUFFICIENT_FUNDS = "InsufficientFunds", None, 422, "Free funds do not cover it, fees included"
    NO_MARK = "NoMark", None, 422, "The contract has no mark yet"
    WRONG_REDUCE_ONLY = "WrongReduceOnly", None, 422, "There is no position for it to reduce"
    ONLY_REDUCING = "OnlyReducing", None, 422, "Just now, an order must reduce a position"
    IN_LIQUIDATION = "InLiquidation", None, 422, "The account or position is being liquidated"
    POSITION_LIMIT = "PositionLimit", None, 422, "It would pass the position or open-interest limit"
    MARGIN_INSUFFICIENT = "MarginInsufficient", None, 422, "Equity does not cover initial margin"
    GREEKS_LIMIT = "GreeksLimit", None, 422, "It would pass a limit on delta, gamma or vega"

    # Administration.
    DUPLICATE_TRANSFER = "DuplicateTransfer", None, 409, "The id was used with other terms"
    WRONG_SETTING = "WrongSetting", None, 422, "The change does not fit the venue as it stands"
    QUOTA_EXCEEDED = "QuotaExceeded", None, 422, "Too many accounts, API keys or policy sets"
