"""Turn scraped counters into rates and aggregate them, as Prometheus would."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from time import monotonic
from typing import Any

import orjson

from shop_chassis.telemetry.metrics import SECONDS
from shop_lab.traffic.scraping import Labels, Row

Figures = dict[str, Any]  # as JSON for the page

_COUNTERS = ("_total", "_bucket")


def from_shoppers(labels: Labels) -> bool:
    return labels["service"] == "gateway" and labels.get("lane") != "stream"


def failed(labels: Labels) -> bool:
    outcome = labels["outcome"]
    return outcome in ("failed", "429") or outcome.startswith("5")


class CounterTracker:
    """One process's metrics, from scrape to scrape."""

    def __init__(self) -> None:
        self.gauges: list[Row] = []
        self.rates: list[Row] = []  # of the counters that moved between the last two scrapes
        self._increases: list[Row] = []
        self._counts: dict[tuple[str, ...], float] = {}
        self._read_at = 0.0

    def read(self, body: bytes) -> None:
        """`body` is the answer from /metrics.json."""
        now, counts, increases, self.gauges = monotonic(), {}, [], []
        rows = orjson.loads(body)
        for name, labels, value in rows:
            if name.endswith(_COUNTERS):
                counts[key := (name, *labels.values())] = value
                increases.append((name, labels, value - self._counts.get(key, 0)))
            elif not name.endswith(("_sum", "_count")):
                self.gauges.append((name, labels, value))
        if any(counts.get(key, 0) < before for key, before in self._counts.items()):
            increases = [row for row in rows if row[0].endswith(_COUNTERS)]  # it has restarted
        if self._read_at:
            moved = [row for row in increases if row[2]]
            self.rates = [(name, labels, by / (now - self._read_at)) for name, labels, by in moved]
            self._increases += moved
        self._counts, self._read_at = counts, now

    def take_increases(self) -> list[Row]:
        """The counters' increases since the last call."""
        increases, self._increases = self._increases, []
        return increases


class Metrics:
    def __init__(self, rows: Iterable[Row], scale: float = 1) -> None:
        self._rows: defaultdict[str, list[tuple[Labels, float]]] = defaultdict(list)
        for name, labels, value in rows:
            self._rows[name.removeprefix("shop_")].append((labels, value * scale))

    def select(self, name: str, **wanted: str) -> list[tuple[Labels, float]]:
        return [row for row in self._rows.get(name, ()) if wanted.items() <= row[0].items()]

    def sum(self, name: str, where: Callable[[Labels], bool] = bool, **wanted: str) -> float:
        return sum(value for labels, value in self.select(name, **wanted) if where(labels))

    def max(self, name: str, **wanted: str) -> float:
        return max((value for _, value in self.select(name, **wanted)), default=0)

    def requests(self, where: Callable[[Labels], bool]) -> tuple[float, float, float]:
        """All the requests, those that failed, and those that were answered late."""
        return (
            self.sum("requests_total", where),
            self.sum("requests_total", lambda labels: where(labels) and failed(labels)),
            self.sum("slow_requests_total", lambda labels: where(labels) and not failed(labels)),
        )

    def percentile(
        self, name: str, share: float, where: Callable[[Labels], bool] = bool, **wanted: str
    ) -> float | None:
        """Seconds, interpolated within a histogram's bucket as Prometheus does."""
        buckets: defaultdict[float, float] = defaultdict(float)
        for labels, value in self.select(f"{name}_bucket", **wanted):
            if where(labels):
                buckets[float(labels["le"])] += value
        rank = share * buckets[math.inf]
        lower, below = 0.0, 0.0
        for upper in (*SECONDS, math.inf) if rank else ():
            if buckets[upper] >= rank:
                within = (rank - below) / (buckets[upper] - below)
                return lower if upper == math.inf else lower + (upper - lower) * within
            lower, below = upper, buckets[upper]
        return None
