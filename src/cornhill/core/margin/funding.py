"""Funding: longs and shorts pay each other a perpetual's mean premium over its index."""

import math
from fractions import Fraction
from typing import Final

from msgspec.structs import replace

from cornhill.core.margin import insurance, positions
from cornhill.core.margin.contracts import Contract
from cornhill.core.state import State
from cornhill.model.errors import ensure
from cornhill.model.margin import FundingRound, Mark
from cornhill.model.terms import PostingKind
from cornhill.model.times import NEVER_NS, SECOND_NS

SAMPLE_NS: Final = 5 * SECOND_NS
SAMPLE_SCALE: Final = 1_000_000_000_000_000_000
RATE_SCALE: Final = 10_000_000_000


def pay_round(state: State, contract: Contract) -> None:
    step, spec = state.step, contract.spec
    assert contract.mark is not None
    mark = sampled(contract, contract.mark, step.time_ns)
    has_enough = 2 * mark.samples * SAMPLE_NS >= spec.funding_interval_ns
    rate = rate_of(contract, mark) if has_enough else 0
    premium, cap = math.trunc(_mean(mark) * RATE_SCALE), math.trunc(spec.funding_cap * RATE_SCALE)
    step.events.append(
        FundingRound(mark.symbol, step.time_ns, mark.price_pips, mark.samples, premium, cap, rate)
    )
    state.put(replace(mark, sample_sum=0, samples=0, funding_ns=next_ns(contract, step.time_ns)))

    # Flooring makes payers round up and receivers down. The insurance fund keeps the residue.
    residue, lot_payment = 0, -contract.lot_value * rate
    for holding in contract.holdings() if rate else []:
        amount = holding.lots * lot_payment // RATE_SCALE
        positions.receive(step, holding, amount, PostingKind.FUNDING)
        residue -= amount
    ensure(0 <= residue <= len(contract.holders), "funding makes no money, and loses only crumbs")
    fund = insurance.fund(state, contract.book.market.quote)
    positions.post(step, contract.house, fund, residue, PostingKind.FUNDING, mark.symbol)


def rate_of(contract: Contract, mark: Mark) -> int:
    """What these samples come to, toward zero. Longs pay when it is positive."""
    spec = contract.spec
    rate = max(-spec.funding_cap, min(_mean(mark) + spec.funding_interest, spec.funding_cap))
    return math.trunc(rate * RATE_SCALE)


def _mean(mark: Mark) -> Fraction:
    return Fraction(mark.sample_sum, max(mark.samples, 1) * SAMPLE_SCALE)


def sampled(contract: Contract, mark: Mark, until_ns: int) -> Mark:
    """`mark`, with the samples up to this time counted. None is taken while the index is silent."""
    if not contract.spec.is_perpetual or until_ns <= mark.sampled_ns:
        return mark
    last_ns = min(until_ns, contract.underlying.valid_until_ns - 1)
    count = max(last_ns // SAMPLE_NS - mark.sampled_ns // SAMPLE_NS, 0)
    total = mark.sample_sum + count * mark.sample
    return replace(mark, sample_sum=total, samples=mark.samples + count, sampled_ns=until_ns)


def next_ns(contract: Contract, time_ns: int) -> int:
    interval_ns = contract.spec.funding_interval_ns
    return (time_ns // interval_ns + 1) * interval_ns if contract.spec.is_perpetual else NEVER_NS
