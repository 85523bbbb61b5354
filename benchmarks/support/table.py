"""The table of results. A figure is the median of its rounds, and so is a ratio."""

import os
import platform
import re
from pathlib import Path
from statistics import median
from typing import NamedTuple

from cornhill.model import build

HEADINGS = ("Work", "Cornhill", "Peer", "Ratio", "Goal", "Result")


class Row(NamedTuple):
    work: str
    ours: str
    peer: str = ""
    ratio: str = ""
    goal: str = ""
    result: str = ""


def versus(work, rates, peer, peer_rates, goal=None):
    """Rates a second, one a round. Each round has its own ratio, which cancels a drifting clock."""
    ratio = median(ours / theirs for ours, theirs in zip(rates, peer_rates, strict=True))
    verdict = () if goal is None else _verdict(f"{goal}x", ratio >= goal)
    peer_figure = f"{peer} {figure(peer_rates, '/s')}"
    return Row(work, figure(rates, "/s"), peer_figure, f"{ratio:.2f}x", *verdict)


def under(work, values, unit, goal, peer=""):
    verdict = _verdict(f"under {figure([goal], unit)}", median(values) < goal)
    return Row(work, figure(values, unit), peer, "", *verdict)


def at_least(work, values, unit, goal):
    verdict = _verdict(figure([goal], unit), median(values) >= goal)
    return Row(work, figure(values, unit), "", "", *verdict)


def figure(values, unit):
    value = median(values)
    number = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return number + unit if unit.startswith("/") else f"{number} {unit}"


def percentile_ms(seconds, percent):
    return 1000 * sorted(seconds)[min(int(len(seconds) * percent / 100), len(seconds) - 1)]


def render(rows):
    """Markdown, padded so that it also reads in a terminal."""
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


def _verdict(goal, is_met):
    return goal, "met" if is_met else "missed"
