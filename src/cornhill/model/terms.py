"""The words that describe an order, and the market that takes it."""

from enum import StrEnum


class Side(StrEnum):
    BUY = "buy"
    SELL = "sell"
    SELL_SHORT = "sell_short"
    SELL_SHORT_EXEMPT = "sell_short_exempt"


def opposite(side: Side) -> Side:
    return Side.SELL if side is Side.BUY else Side.BUY


class OrderType(StrEnum):
    LIMIT = "limit"
    MARKET = "market"
    PEGGED = "pegged"


class TimeInForce(StrEnum):
    GTC = "gtc"
    DAY = "day"
    GTD = "gtd"
    IOC = "ioc"
    FOK = "fok"


class SelfTrade(StrEnum):
    """What happens when an order would trade with another of the same account."""

    CANCEL_INCOMING = "cancel_incoming"
    CANCEL_RESTING = "cancel_resting"
    CANCEL_BOTH = "cancel_both"
    DECREMENT = "decrement"


class Peg(StrEnum):
    """A peg follows the best price on its own side, on the other side, or their middle."""

    PRIMARY = "primary"
    MARKET = "market"
    MIDPOINT = "midpoint"


class PegReference(StrEnum):
    BOOK = "book"
    OUTSIDE = "outside"


class Protection(StrEnum):
    """What becomes of a remainder that would lock or cross the outside quote."""

    CANCEL = "cancel"
    REPRICE = "reprice"


class Capacity(StrEnum):
    AGENCY = "agency"
    PRINCIPAL = "principal"


class Liquidity(StrEnum):
    MAKER = "maker"
    TAKER = "taker"


class Status(StrEnum):
    """A stop is `waiting` until it triggers."""

    WAITING = "waiting"
    OPEN = "open"
    FILLED = "filled"
    CANCELLED = "cancelled"
    EXPIRED = "expired"


class Reason(StrEnum):
    """Why an order ended early, or lost quantity without trading."""

    REQUESTED = "requested"
    UNFILLED = "unfilled"
    SELF_TRADE = "self_trade"
    AMENDED = "amended"
    EXPIRED = "expired"
    POST_ONLY = "post_only"
    PRICE_PROTECTION = "price_protection"
    KILL_SWITCH = "kill_switch"
    DISCONNECTED = "disconnected"
    DEAD_MAN = "dead_man"
    CLEARED = "cleared"
    REDUCE_ONLY = "reduce_only"
    MARGIN = "margin"
    OPEN_INTEREST = "open_interest"
    LIQUIDATION = "liquidation"
    CONTRACT_EXPIRED = "contract_expired"
    SPLIT = "split"


class PostingKind(StrEnum):
    """Why money moved."""

    TRADE = "trade"
    FEE = "fee"
    TRANSFER = "transfer"
    PREMIUM = "premium"
    REALIZED = "realized"
    FUNDING = "funding"
    SETTLEMENT = "settlement"
    DELIVERY = "delivery"
    MARGIN = "margin"
    LIQUIDATION_FEE = "liquidation_fee"
    INSURANCE = "insurance"


class Phase(StrEnum):
    PRE_OPEN = "pre_open"
    OPEN = "open"
    HALTED = "halted"
    POSTPONED = "postponed"
    CLOSED = "closed"


class Session(StrEnum):
    """What a market's schedule says of a moment."""

    PRE_OPEN = "pre_open"
    OPEN = "open"
    CLOSED = "closed"
    HOLIDAY = "holiday"


class BookKind(StrEnum):
    LIT = "lit"
    DARK = "dark"
    ODD_LOT = "odd_lot"


class LotPolicy(StrEnum):
    BOARD = "board"
    ODD = "odd"
    ALL = "all"


class ShortSales(StrEnum):
    ANY = "any"
    EXEMPT_ONLY = "exempt_only"
    NONE = "none"
