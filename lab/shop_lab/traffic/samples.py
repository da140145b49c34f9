"""The result of each request, and statistics over many."""

import math
from collections import Counter
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field
from time import monotonic
from typing import NamedTuple

from shop_lab.traffic.client import Reply

Action = Callable[[], Awaitable[Reply | None]]  # None if it had nothing to send


class Sample(NamedTuple):
    kind: str
    due: float  # the scheduled start
    seconds: float
    status: int
    degraded: bool
    wrong: bool

    @property
    def answered(self) -> bool:
        return 200 <= self.status < 300

    @property
    def good(self) -> bool:
        return self.answered and not self.wrong

    @property
    def failed(self) -> bool:
        """A 429 is a refusal, and no failure."""
        return not self.answered and self.status != 429


def percentile_ms(samples: Collection[Sample], share: float) -> float:
    """By nearest rank."""
    times = sorted(sample.seconds for sample in samples) or [math.nan]
    return 1000 * times[math.ceil(len(times) * share) - 1]


@dataclass(frozen=True)
class Summary:
    count: int
    answered: int
    degraded: int
    statuses: dict[int, int]
    p50_ms: float
    p99_ms: float
    slowest_ms: float

    @classmethod
    def of(cls, samples: Collection[Sample]) -> "Summary":
        return cls(
            len(samples),
            sum(sample.answered for sample in samples),
            sum(sample.degraded for sample in samples),
            dict(Counter(sample.status for sample in samples)),
            *(round(percentile_ms(samples, share), 1) for share in (0.5, 0.99, 1)),
        )


@dataclass
class Recorder:
    samples: list[Sample] = field(default_factory=list)

    async def time(self, action: Action, due: float) -> None:
        if reply := await action():
            self.samples.append(
                Sample(
                    reply.kind, due, monotonic() - due, reply.status, reply.degraded, reply.wrong
                )
            )

    def select(self, *kinds: str, since: float = 0, until: float = math.inf) -> list[Sample]:
        """The samples that were due in this interval. No kinds means all."""
        return [
            s for s in self.samples if since <= s.due < until and (not kinds or s.kind in kinds)
        ]

    def summary(self, *kinds: str) -> Summary:
        return Summary.of(self.select(*kinds))
