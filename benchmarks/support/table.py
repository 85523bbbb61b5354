"""The table of results. A figure is the median of its rounds, and so is a ratio."""

import os
import platform
import re
from enum import StrEnum
from pathlib import Path
from statistics import median
from typing import NamedTuple

from cornhill.model import build

HEADINGS = ("Work", "Cornhill", "Peer", "Ratio", "Goal", "Result")


class Headline(StrEnum):
    """The project's goals, which open the table. Rows whose work is the same one are joined."""

    ENGINE = "Engine through the Python API"
    REST = "Durable REST orders, 64 connections"
    PIPELINED = "Durable FIX and WebSocket orders, 64 in flight"
    LATENCY = "Order latency, open loop at 10,000/s"
    MARKET_DATA = "Market data: order p99 with 1,000 subscribers"
    RESTART = "Restart with 1 M open orders"
    STORE = "Store: commands taken in"
    ITCH = "ITCH file to books to quotes"
    CONSOLIDATED = "Consolidated quote, 16 venues"
    MARK = "Mark-to-market and margin check, 100,000 accounts"
    EUROPEAN = "European price and five Greeks"
    IMPLIED = "Implied volatility"
    AMERICAN = "American tree, 200 steps"


class Row(NamedTuple):
    work: str
    ours: str
    peer: str = ""
    ratio: str = ""
    goal: str = ""
    result: str = ""


def versus(work, rates, peer, peer_rates, goal=None, unit="/s"):
    """Rates, one a round. In place of a missing peer's, give the exception that says why."""
    ours, wanted = figure(rates, unit), f"{goal}x" if goal else ""
    if isinstance(peer_rates, Exception):
        return Row(work, ours, f"{peer} not run: {peer_rates}", "", wanted, wanted and "unknown")
    times = ratio(rates, peer_rates)
    judged = verdict(wanted, times >= goal) if goal else ()
    return Row(work, ours, f"{peer} {figure(peer_rates, '/s')}", f"{times:.2f}x", *judged)


def latency_beside(work, percent, rounds, peer, peer_rounds, goal=None):
    """A percentile of each round's seconds. The goal is the most that ours may be of the peer's."""
    ours, theirs = percentiles_ms(rounds, percent), percentiles_ms(peer_rounds, percent)
    times = ratio(ours, theirs)
    judged = verdict(f"under {goal}x", times < goal) if goal else ()
    figures = figure(ours, f"ms p{percent}"), f"{peer} {figure(theirs, 'ms')}"
    return Row(work, *figures, f"{times:.2f}x", *judged)


def under(work, values, unit, goal, peer=""):
    """Words after the first of a unit say which figure this is, and the goal leaves them out."""
    judged = verdict(f"under {figure([goal], unit.split()[0])}", median(values) < goal)
    return Row(work, figure(values, unit), peer, "", *judged)


def at_least(work, values, unit, goal):
    judged = verdict(figure([goal], unit.split()[0]), median(values) >= goal)
    return Row(work, figure(values, unit), "", "", *judged)


def verdict(goal, is_met):
    return goal, "met" if is_met else "missed"


def ratio(values, others):
    """Each round has its own, which cancels a drifting clock."""
    return median(value / other for value, other in zip(values, others, strict=True))


def figure(values, unit):
    value = median(values)
    number = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return number + unit if unit.startswith("/") else f"{number} {unit}"


def percentile_ms(seconds, percent):
    return 1000 * sorted(seconds)[min(int(len(seconds) * percent / 100), len(seconds) - 1)]


def percentiles_ms(rounds, percent):
    return [percentile_ms(seconds, percent) for seconds in rounds]


def render(groups):
    """The headlines, then each heading's other rows, as Markdown that also reads in a terminal."""
    everything, rows = [row for group in groups.values() for row in group], []
    for headline in Headline:
        if parts := [row[1:] for row in everything if row.work is headline]:
            cells = ("; ".join(filter(None, column)) for column in zip(*parts, strict=True))
            rows.append(Row(headline, *cells))
    for heading, group in groups.items():
        if others := [row for row in group if not isinstance(row.work, Headline)]:
            rows += [Row(f"**{heading}**", ""), *others]
    widths = [max(map(len, column)) for column in zip(HEADINGS, *rows, strict=True)]
    lines = [HEADINGS, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def machine():
    cpuinfo = Path("/proc/cpuinfo")
    model = cpuinfo.exists() and re.search(r"model name\s*: (.*)", cpuinfo.read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, "
        f"{memory / 2**30:.0f} GiB, {platform.system()}; Python {platform.python_version()}; "
        f"Cornhill {build.VERSION}, {'compiled' if build.IS_COMPILED else 'NOT compiled'}."
    )
