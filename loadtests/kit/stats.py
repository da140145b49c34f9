"""Counts of arrivals and their outcomes, in buckets of a tenth of a second.

Locust counts requests as they end. That hides a backlog, and counts a refresh as one more
shopper. Here each arrival counts once, at the time for which it was scheduled.
"""

import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from locust import events

BUCKETS_A_SECOND = 10


class Outcome(StrEnum):
    GOOD = "good"
    DEGRADED = "degraded"  # a page made without some service, or an order left pending
    SOLD_OUT = "sold out"  # also a correct answer
    REFUSED = "refused"  # 429: turned away at once, with nothing stored
    FAILED = "failed"


SERVED = (Outcome.GOOD, Outcome.DEGRADED, Outcome.SOLD_OUT)


@dataclass(frozen=True)
class Window:
    seconds: float
    counts: Counter[str | int]  # a number is a latency in milliseconds

    @property
    def offered(self) -> int:
        return self.counts["offered"]

    @property
    def unfinished(self) -> int:
        return self.offered - sum(self.counts[outcome] for outcome in Outcome)

    def rate(self, what: str) -> float:
        return self.counts[what] / self.seconds if self.seconds else 0

    def share(self, *outcomes: Outcome) -> float:
        return sum(self.counts[outcome] for outcome in outcomes) / max(self.offered, 1)

    def percentile(self, share: float) -> int:
        latencies = sorted((ms, n) for ms, n in self.counts.items() if isinstance(ms, int))
        left = share * sum(n for _, n in latencies)
        for ms, n in latencies:
            if (left := left - n) <= 0:
                return ms
        return 0


class Stats:
    """Each result is counted twice: under the time when it was due, and when it ended."""

    def __init__(self) -> None:
        self.buckets: defaultdict[tuple[int, bool], Counter[str | int]] = defaultdict(Counter)

    def count(self, what: str, at: float) -> None:
        for by_ending in False, True:
            self.buckets[_bucket(at), by_ending][what] += 1

    def ended(self, due: float, outcome: Outcome) -> None:
        now = time.time()
        result = outcome.value, int(float(f"{(now - due) * 1000:.2g}"))
        self.buckets[_bucket(due), False].update(result)
        self.buckets[_bucket(now), True].update(result)
        if outcome in SERVED:
            self.count("achieved", now)

    def between(self, since: float, until: float, by_ending: bool = False) -> Window:
        counts: Counter[str | int] = Counter()
        for bucket in range(_bucket(since), _bucket(until)):
            counts.update(self.buckets.get((bucket, by_ending), ()))
        return Window(until - since, counts)


def _bucket(at: float) -> int:
    return int(at * BUCKETS_A_SECOND)


stats = Stats()


def _send(data: dict[str, Any], **_: object) -> None:
    data["arrivals"] = [(*key, *each) for key, c in stats.buckets.items() for each in c.items()]
    stats.buckets.clear()


def _receive(data: dict[str, Any], **_: object) -> None:
    for bucket, by_ending, what, count in data.get("arrivals", ()):
        stats.buckets[bucket, by_ending][what] += count


events.report_to_master.add_listener(_send)
events.worker_report.add_listener(_receive)
