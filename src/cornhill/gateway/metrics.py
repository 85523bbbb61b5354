"""An environment's Prometheus metrics. They are read from its counters only when scraped."""

from collections.abc import Iterator, Mapping
from itertools import accumulate

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from cornhill.feeds.reports import FeedHealth
from cornhill.venue.derivatives import contract_queries
from cornhill.venue.monitor import LATENCY_BOUNDS, Monitor
from cornhill.venue.venue import Venue

_COUNTERS = ("sequence", "publishing_errors", "pricing_errors")
_FEED_COUNTERS = ("messages", "garbled", "gaps", "cross_alerts", "reconnections")


def scrape(venue: Venue, status: Mapping[str, object], feeds: list[FeedHealth]) -> bytes:
    """Every number in `status` is a metric too."""
    registry = CollectorRegistry()
    registry.register(_Venue(venue.monitor, status))
    registry.register(_Margin(venue))
    registry.register(_Feeds(feeds))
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


class _Margin(Collector):
    def __init__(self, venue: Venue) -> None:
        self._venue = venue

    def collect(self) -> Iterator[Metric]:
        state = self._venue.state
        alerts = CounterMetricFamily("cornhill_margin_alerts", "Alerts raised.", labels=["alert"])
        for name, count in self._venue.publisher.alerts.counts.items():
            alerts.add_metric([name], count)
        yield alerts
        plans, waiting = len(state.clearing.planned), len(contract_queries.waiting(state))
        yield GaugeMetricFamily("cornhill_liquidations", "Plans under way.", value=plans)
        yield GaugeMetricFamily("cornhill_settlements_waiting", "To be approved.", value=waiting)
        funds = [contract_queries.fund(state, each) for each in contract_queries.currencies(state)]
        for name in "balance", "budget", "debt":
            about = f"{name} of /v1/admin/insurance."
            family = GaugeMetricFamily(f"cornhill_insurance_{name}", about, labels=["currency"])
            for fund in funds:
                family.add_metric([fund.currency], float(getattr(fund, name)))
            yield family


class _Feeds(Collector):
    def __init__(self, feeds: list[FeedHealth]) -> None:
        self._feeds = feeds

    def collect(self) -> Iterator[Metric]:
        up = GaugeMetricFamily("cornhill_feed_up", "0 if down or degraded.", labels=["feed"])
        for health in self._feeds:
            up.add_metric([health.feed], health.state == "up")
        yield up
        for name in (*_FEED_COUNTERS, "latency_seconds"):
            kind = CounterMetricFamily if name in _FEED_COUNTERS else GaugeMetricFamily
            family = kind(f"cornhill_feed_{name}", f"{name} of a feed's health.", labels=["feed"])
            for health in self._feeds:
                if (value := getattr(health, name)) is not None:
                    family.add_metric([health.feed], value)
            yield family
