"""Turn one process's counters into rates, and ask questions of many processes' rates."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from time import monotonic

import orjson

from shop_chassis.telemetry.metrics import SECONDS

Labels = dict[str, str]
Row = tuple[str, Labels, float]

_COUNTERS = ("_total", "_bucket")


class Meter:
    def __init__(self) -> None:
        self.gauges: list[Row] = []
        self.rates: list[Row] = []  # of the counters that moved between the last two scrapes
        self._gains: list[Row] = []
        self._counts: dict[tuple[str, ...], float] = {}
        self._read_at = 0.0

    def read(self, body: bytes) -> None:
        """Take in a /metrics.json."""
        now, counts, gains, self.gauges = monotonic(), {}, [], []
        rows = orjson.loads(body)
        for name, labels, value in rows:
            if name.endswith(_COUNTERS):
                counts[key := (name, *labels.values())] = value
                gains.append((name, labels, value - self._counts.get(key, 0)))
            elif not name.endswith(("_sum", "_count")):
                self.gauges.append((name, labels, value))
        if any(counts.get(key, 0) < before for key, before in self._counts.items()):
            gains = [row for row in rows if row[0].endswith(_COUNTERS)]  # it has restarted
        if self._read_at:
            moved = [(name, labels, gain) for name, labels, gain in gains if gain]
            self.rates = [(n, labels, gain / (now - self._read_at)) for n, labels, gain in moved]
            self._gains += moved
        self._counts, self._read_at = counts, now

    def take_gains(self) -> list[Row]:
        """What the counters have gained, each unit exactly once."""
        gains, self._gains = self._gains, []
        return gains


class Readings:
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
