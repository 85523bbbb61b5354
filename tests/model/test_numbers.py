"""Exact arithmetic, and numbers to and from text."""

import decimal
import math
import random
from decimal import Decimal
from fractions import Fraction

import pytest

from cornhill.model.definition import Asset
from cornhill.model.errors import CornhillError
from cornhill.model.listing import Listing
from cornhill.model.market import Market
from cornhill.model.numbers import Rate, Unit, bounded, plain, product

EDGES = [2**bits + offset for bits in (0, 30, 31, 32, 53, 61, 62, 63, 64) for offset in (-1, 0, 1)]


@pytest.mark.parametrize(
    "text", ["NaN", "sNaN", "Infinity", "-Infinity", "1e999999", "1e-999999", "0e999999", "1e30"]
)
def test_a_number_that_is_not_finite_or_is_huge_is_refused_by_name(text):
    with pytest.raises(CornhillError, match=r"^price "):
        bounded(Decimal(text), "price")


def test_a_number_of_many_digits_is_refused_briefly():
    for text in ("1." + "1" * 100_000, "NaN" + "1" * 100_000):
        with pytest.raises(CornhillError, match=r"^.{1,100}$"):
            bounded(Decimal(text), "price")


@pytest.mark.parametrize(
    "text", ["0", "0.00000001", "0." + "0" * 29 + "1", f"-{'9' * 30}.{'9' * 30}"]
)
def test_a_bounded_number_is_written_in_full(text):
    assert plain(bounded(Decimal(text), "price")) == text


def test_a_product_is_exact_on_both_sides_of_a_machine_word():
    factors = [*EDGES, *[-edge for edge in EDGES], 2 * 10**9, 4 * 10**18 - 1, 10**40]
    assert [(a, b) for a in factors for b in factors if product(a, b) != a * b] == []


@pytest.mark.parametrize(
    ("unit", "text", "count"),
    [
        ("0.001", "0.3", 300),
        ("0.001", "0", 0),
        ("0.001", "-0.001", -1),
        ("0.25", "1.75", 7),
        ("100", "1200", 12),
        ("1e-8", "0.00000001", 1),
        ("1e-18", "18.446744073709551617", 2**64 + 1),
    ],
)
def test_a_whole_count_of_units_reads_and_writes_exactly(unit, text, count):
    assert Unit(Decimal(unit)).count(Decimal(text)) == count
    assert Unit(Decimal(unit)).text(count) == text


@pytest.mark.parametrize(
    ("unit", "text"),
    [("0.001", "0.3005"), ("0.25", "0.3"), ("100", "150"), ("1", f"1.{'0' * 29}1")],
)
def test_a_part_of_a_unit_is_never_rounded(unit, text):
    assert Unit(Decimal(unit)).count(Decimal(text)) is None


def test_text_and_counts_agree_whatever_the_decimal_context():
    chance = random.Random(1)
    with decimal.localcontext(prec=2):
        for _ in range(2_000):
            size = Decimal(f"{chance.choice([1, 5, 25, 333])}e{chance.randint(-24, 3)}")
            count = chance.choice([1, -1]) * chance.choice(EDGES) * 10 ** chance.randint(0, 3)
            text = Unit(size).text(count)
            assert Fraction(text) == count * Fraction(size)
            assert Unit(size).count(Decimal(text)) == count


@pytest.mark.parametrize("bps", ["0", "1", "2.5", "-2.5", "0.000000000000007", "10000", "-10000"])
def test_a_rate_rounds_in_the_direction_that_it_is_asked_to(bps):
    rate = Rate(Decimal(bps))
    for amount in [*EDGES, 4_000, 10**30 + 1]:
        exact = amount * Fraction(bps) / 10_000
        assert rate.rounded_up(amount) == math.ceil(exact)
        assert rate.rounded_down(amount) == math.floor(exact)


def test_a_market_counts_half_ticks_and_whole_steps():
    listing = Listing(
        symbol="M", base="ETH", quote="USD", tick=Decimal("0.05"), step=Decimal("0.2")
    )
    market = Market(listing, Asset(name="ETH", decimals=18), Asset(name="USD", decimals=2))
    assert (market.pips("100"), market.lots("1.4"), market.lot_size) == (4_000, 7, 2 * 10**17)
    assert market.lot_value(4_000) == 20_00
    with pytest.raises(CornhillError, match=r"quantity 0\.3 is not a multiple of 0\.2"):
        market.lots("0.3")
