"""What traders and operators ask about margin, in decimals."""

from decimal import Decimal
from typing import Annotated

from msgspec import Meta

from cornhill.model.codes import Code
from cornhill.model.inputs import Input, Name, Text, require
from cornhill.model.margin import MarginModel, MarginTerms
from cornhill.model.numbers import bounded
from cornhill.model.refusals import refusal

MAX_MOVES = 32


class TermsRequest(Input, frozen=True, kw_only=True):
    """What is left out stays as it is. A null leverage goes back to the market's own."""

    model: MarginModel | None = None
    leverage: Annotated[dict[Name, Decimal | None], Meta(max_length=1_000)] = {}
    initial_margin_bps: Decimal | None = None
    maintenance_margin_bps: Decimal | None = None
    """Only an operator sets the two rates, or a scenario model."""

    def check(self) -> None:
        for leverage in self.leverage.values():
            if leverage is not None:
                bounded(leverage, "leverage")

    def applied_to(self, old: MarginTerms) -> MarginTerms:
        initial, maintenance = self.initial_margin_bps, self.maintenance_margin_bps
        leverage = {**old.leverage, **self.leverage}
        try:
            return MarginTerms(
                account=old.account,
                model=self.model or old.model,
                initial_margin_bps=old.initial_margin_bps if initial is None else initial,
                maintenance_margin_bps=(
                    old.maintenance_margin_bps if maintenance is None else maintenance
                ),
                leverage={symbol: each for symbol, each in leverage.items() if each is not None},
            )
        except ValueError as error:
            raise refusal(Code.WRONG_SETTING, str(error)) from None


class MarginTransferRequest(Input, frozen=True, kw_only=True):
    """Cash for an isolated position. A negative amount takes it back.

    An `id` that is among the account's last 32 does nothing more.
    """

    symbol: Name
    amount: Decimal
    id: Text | None = None


class ShockRequest(Input, frozen=True, kw_only=True):
    """Each move is a share of the index, so -0.1 is a fall of 10%. No `index` means all of them."""

    moves: Annotated[list[Decimal], Meta(min_length=1, max_length=MAX_MOVES)]
    index: Name | None = None
    limit: Annotated[int, Meta(ge=0, le=1_000)] = 100
    """The most wallets to list for each move and currency."""

    def check(self) -> None:
        for move in self.moves:
            require(-1 < bounded(move, "a move") <= 10, "a move is above -1, and at most 10")
