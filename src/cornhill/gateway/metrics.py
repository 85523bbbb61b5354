"""An environment's Prometheus metrics. They are read from its counters only when scraped."""

from collections.abc import Iterator, Mapping
from itertools import accumulate

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from cornhill.venue.monitor import LATENCY_BOUNDS, Monitor

_COUNTERS = ("sequence", "publishing_errors")


def scrape(monitor: Monitor, status: Mapping[str, object]) -> bytes:
    """Every number in `status` is a metric too."""
    registry = CollectorRegistry()
    registry.register(_Venue(monitor, status))
    ProcessCollector(registry=registry)
    return generate_latest(registry)


class _Venue(Collector):
    def __init__(self, monitor: Monitor, status: Mapping[str, object]) -> None:
        self._monitor = monitor
        self._status = status

    def collect(self) -> Iterator[Metric]:
        yield self._orders()
        yield self._rejections()
        yield self._latency()
        for name, value in self._status.items():
            if isinstance(value, int | float):
                family = CounterMetricFamily if name in _COUNTERS else GaugeMetricFamily
                yield family(f"cornhill_{name}", f"{name} of /v1/admin/status.", value=value)

    def _orders(self) -> Metric:
        monitor, labels = self._monitor, ["kind", "outcome"]
        family = CounterMetricFamily("cornhill_orders", "Commands on orders.", labels=labels)
        kinds = {"place": monitor.places, "amend": monitor.amends, "cancel": monitor.cancels}
        for kind, outcomes in kinds.items():
            for outcome in ("accepted", "repeated", "rejected"):
                family.add_metric([kind, outcome], getattr(outcomes, outcome))
        return family

    def _rejections(self) -> Metric:
        family = CounterMetricFamily("cornhill_rejections", "Refused requests.", labels=["code"])
        for code, count in self._monitor.refusals.items():
            family.add_metric([code], count)
        return family

    def _latency(self) -> Metric:
        bounds = [*map(str, LATENCY_BOUNDS), "+Inf"]
        return HistogramMetricFamily(
            "cornhill_order_latency_seconds",
            "From a batch's first command to its sync, counted for each of its commands.",
            buckets=list(zip(bounds, accumulate(self._monitor.latencies), strict=True)),
            sum_value=self._monitor.latency_sum,
        )
