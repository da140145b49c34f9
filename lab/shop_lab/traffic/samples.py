"""What each request got, and the figures over a stretch of time."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from time import monotonic
from typing import NamedTuple

from shop_lab.traffic.client import Reply


class Sample(NamedTuple):
    kind: str
    due: float  # on the monotonic clock
    seconds: float
    status: int
    degraded: bool

    @property
    def answered(self) -> bool:
        return 200 <= self.status < 300


@dataclass(frozen=True)
class Figures:
    count: int
    answered: int  # with a 2xx
    degraded: int
    statuses: dict[int, int]
    p50_ms: float
    p99_ms: float
    slowest_ms: float

    @classmethod
    def of(cls, samples: Collection[Sample]) -> "Figures":
        times = sorted(sample.seconds * 1000 for sample in samples) or [math.nan]
        return cls(
            len(samples),
            sum(sample.answered for sample in samples),
            sum(sample.degraded for sample in samples),
            dict(Counter(sample.status for sample in samples)),
            *(round(times[math.ceil(len(times) * share) - 1], 1) for share in (0.5, 0.99, 1)),
        )


class Recorder:
    def __init__(self) -> None:
        self.samples: list[Sample] = []

    def add(self, kind: str, due: float, reply: Reply) -> Reply:
        self.samples.append(Sample(kind, due, monotonic() - due, reply.status, reply.degraded))
        return reply

    def select(self, *kinds: str, since: float = 0, until: float = math.inf) -> list[Sample]:
        """Those that were due in this stretch. No kinds means all."""
        return [
            s for s in self.samples if since <= s.due < until and (not kinds or s.kind in kinds)
        ]

    def figures(self, *kinds: str, since: float = 0, until: float = math.inf) -> Figures:
        return Figures.of(self.select(*kinds, since=since, until=until))
