"""Limits, and what is used of them.

Usage is counted for every scope whether or not it has a limit, so no change to a limit can refund
it. Reserved credit always equals the value of working orders.
"""

from fractions import Fraction
from typing import final

from mypy_extensions import mypyc_attr

from cornhill.core.step import Step
from cornhill.model.codec import deletion
from cornhill.model.definition import Asset, Limit, Scope
from cornhill.model.events import Spent


@final
@mypyc_attr(acyclic=True)
class Cap:
    """A limit in its currency's smallest unit. A fraction of a unit is not granted."""

    def __init__(self, limit: Limit, currency: Asset) -> None:
        unit = Fraction(1, 10**currency.decimals)
        one_order = limit.notional if limit.order_notional is None else limit.order_notional
        self.limit = limit
        self.is_default = limit.scope is Scope.DEFAULT
        self.notional: int = Fraction(limit.notional) // unit
        self.order_notional: int = Fraction(one_order) // unit
        # Usage is never negative, so up to this it passes both. A machine word compares quickly.
        self.ample = min(self.notional, self.order_notional, 1 << 61)
        self.open_orders = limit.open_orders
        self.greeks: list[tuple[int, int]] = [  # each one's number, and its limit in 10^-36
            (number, Fraction(most) * 10**36 // 1)
            for number, most in enumerate((limit.delta_notional, limit.gamma, limit.vega))
            if most is not None
        ]


@final
@mypyc_attr(acyclic=True)
class Usage:
    """What one connection, trader, customer or account uses in one currency: the sum of its lines.

    Trading keeps the sums current only under a cap. `Credit.usage` always does.
    """

    def __init__(self, scope: Scope, id: str, currency: str) -> None:
        self.cap: Cap | None = None  # the enabled limit that applies
        self.reserved = 0
        self.spent = 0
        self.adjusted = 0  # by today's corrections
        self.debt = 0  # from earlier days on credit markets
        self.open_orders = 0
        self.scope = scope
        self.id = id
        self.currency = currency

    @property
    def used(self) -> int:
        return self.reserved + self.spent + self.adjusted + self.debt


@final
@mypyc_attr(acyclic=True)
class Line:
    """An account's credit through one connection. It counts toward each of its scopes."""

    def __init__(self, spent: Spent, usages: list[Usage]) -> None:
        self.capped: tuple[Usage, ...] = ()
        self.caps_greeks = False
        self.reserved = 0
        self.open_orders = 0
        self.spent = spent
        self.sequence = 0  # of the command that made `spent`
        self.usages = usages
        self.find_caps()

    def find_caps(self) -> None:
        self.capped = tuple([usage for usage in self.usages if usage.cap is not None])
        self.caps_greeks = any(usage.cap and usage.cap.greeks for usage in self.capped)

    def reserve(self, amount: int, orders: int) -> None:
        """Negative numbers release."""
        self.reserved += amount
        self.open_orders += orders
        for usage in self.capped:
            usage.reserved += amount
            usage.open_orders += orders

    def spend(self, step: Step, amount: int) -> None:
        if self.sequence != step.sequence:
            self.sequence = step.sequence
            self.reset(self.spent.amount)
            step.events.append(self.spent)
        self.spent.amount += amount
        for usage in self.capped:
            usage.spent += amount

    def reset(self, amount: int) -> None:
        spent = self.spent
        self.spent = Spent(spent.account, spent.connection, spent.currency, amount, spent.customer)
        for usage in self.capped:
            usage.spent += amount - spent.amount


@final
class Credit:
    def __init__(self) -> None:
        self.caps: dict[tuple[Scope, str, str], Cap] = {}  # by scope, id and currency
        self.usages: dict[tuple[Scope, str, str], Usage] = {}
        self.lines: dict[tuple[str, str, str, str], Line] = {}  # see `line`
        self.lines_of: dict[Usage, list[Line]] = {}

    def set_cap(self, scope: Scope, id: str, currency: str, cap: Cap | None) -> None:
        key = (scope, id, currency)
        if cap is None:
            del self.caps[key]
        else:
            self.caps[key] = cap
        for affected in list(self.usages) if scope is Scope.DEFAULT else [key]:
            usage = self.usage(*affected)
            usage.cap = self._cap_of(usage)
            for line in self.lines_of[usage]:
                line.find_caps()

    def usage(self, scope: Scope, id: str, currency: str) -> Usage:
        usage = self._usage(scope, id, currency)
        if usage.cap is None:
            lines = self.lines_of[usage]
            usage.reserved = sum([line.reserved for line in lines])
            usage.spent = sum([line.spent.amount for line in lines])
            usage.open_orders = sum([line.open_orders for line in lines])
        return usage

    def line(
        self, account: str, trader: str, customer: str, connection: str, currency: str
    ) -> Line:
        key = (account, connection, currency, customer)
        line = self.lines.get(key)
        if line is None:
            usages = [
                self._usage(Scope.CONNECTION, connection, currency),
                *self.owners(account, trader, customer, currency),
            ]
            line = self.lines[key] = Line(Spent(account, connection, currency, 0, customer), usages)
            for usage in usages:
                self.lines_of[usage].append(line)
        return line

    def owners(self, account: str, trader: str, customer: str, currency: str) -> list[Usage]:
        """The usages that answer for an account, whichever connection it trades through."""
        scopes = [(Scope.TRADER, trader), (Scope.CUSTOMER, customer), (Scope.ACCOUNT, account)]
        return [self._usage(scope, id, currency) for scope, id in scopes if id]

    def start_day(self, step: Step) -> None:
        """Spent credit returns to zero. Working orders keep their reservations."""
        for key in sorted([key for key, line in self.lines.items() if line.spent.amount]):
            line = self.lines[key]
            step.events.append(deletion(line.spent))
            line.reset(0)

    def _usage(self, scope: Scope, id: str, currency: str) -> Usage:
        usage = self.usages.get((scope, id, currency))
        if usage is None:
            usage = self.usages[scope, id, currency] = Usage(scope, id, currency)
            usage.cap = self._cap_of(usage)
            self.lines_of[usage] = []
        return usage

    def _cap_of(self, usage: Usage) -> Cap | None:
        cap = self.caps.get((usage.scope, usage.id, usage.currency))
        if cap is None and usage.scope is Scope.TRADER:
            cap = self.caps.get((Scope.DEFAULT, "", usage.currency))
        return cap if cap is not None and cap.limit.enabled else None
