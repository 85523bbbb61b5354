"""Nanoseconds to and from dates and text."""

import random
from datetime import datetime

import pytest

from cornhill.model.errors import CornhillError
from cornhill.model.times import DAY_NS, NEVER_NS, to_datetime, to_ns, to_text


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("1970-01-01T00:00:00Z", "1970-01-01T00:00:00.000000Z"),
        ("2028-03-01T05:00:00.000012+05:30", "2028-02-29T23:30:00.000012Z"),
        ("2114-12-31T23:59:59.999999Z", "2114-12-31T23:59:59.999999Z"),
    ],
)
def test_a_time_is_written_in_utc_to_the_microsecond(written, text):
    time_ns = to_ns(datetime.fromisoformat(written))
    assert to_text(time_ns) == to_text(time_ns + 999) == text
    assert time_ns + DAY_NS < NEVER_NS


def test_no_microsecond_is_lost_on_the_way_to_a_date_and_back():
    chance = random.Random(1)
    for _ in range(2_000):
        time_ns = chance.randrange(4 * 10**15) * 1_000
        assert to_ns(to_datetime(time_ns)) == time_ns
        assert datetime.fromisoformat(to_text(time_ns)) == to_datetime(time_ns)


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("2027-01-04T00:00:00", "needs a time zone"),
        ("1969-12-31T23:59:59.999999Z", "must lie between"),
        ("2115-01-01T00:00:00Z", "must lie between"),
        ("0001-01-01T00:00:00+14:00", "must lie between"),
        ("9999-12-31T23:59:59-14:00", "must lie between"),
    ],
)
def test_a_time_without_a_zone_or_out_of_range_is_refused_by_name(written, cause):
    with pytest.raises(CornhillError, match=f"^start {cause}"):
        to_ns(datetime.fromisoformat(written), "start")
