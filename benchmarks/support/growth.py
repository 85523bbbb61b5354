"""One piece of work at two sizes, judged by how its CPU time grows."""

import time
from statistics import median
from typing import NamedTuple

from benchmarks.support.table import Row, figure, ratio, verdict

SLACK = 3
"""A larger size misses the cache more, so it may cost this many times its share."""


class Cost(NamedTuple):
    """In seconds, of one call."""

    cpu: float
    elapsed: float


def timed(work, calls=((),), cpu_seconds=time.process_time):
    """Call `work` with each tuple of arguments. Returns the mean `Cost`, and the answers."""
    cpu, began = cpu_seconds(), time.perf_counter()
    answers = [work(*arguments) for arguments in calls]
    elapsed, cpu = time.perf_counter() - began, cpu_seconds() - cpu
    return Cost(cpu / len(calls), elapsed / len(calls)), answers


def growth(run, work, cost_at, sizes, is_linear):
    """`cost_at(size)` gives a `Cost`. Unless the work is linear, the size should not matter."""
    small, large = min(sizes), max(sizes)
    rounds = [{size: cost_at(size) for size in sizes} for _ in run.rounds(3)]
    smalls, larges = ([each[size] for each in rounds] for size in (small, large))
    times = ratio(*([cost.cpu for cost in costs] for costs in (larges, smalls)))
    most = SLACK * (large // small if is_linear else 1)
    judged = verdict(f"{'linear' if is_linear else 'flat'}: under {most}x", times < most)
    return Row(work, _shown(large, larges), _shown(small, smalls), f"{times:.1f}x", *judged)


def _shown(size, costs):
    cpu, elapsed = (_duration(median(seconds)) for seconds in zip(*costs, strict=True))
    return f"at {size:,}: {cpu} of CPU in {elapsed}"


def _duration(seconds):
    return figure([1e6 * seconds], "µs") if seconds < 0.001 else figure([1e3 * seconds], "ms")
