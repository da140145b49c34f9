"""An adaptive concurrency limit (AIMD): how many requests a process can work on at once.

A fixed limit bounds memory, but not time: when CPU is short, requests slow each other down until
all are late. The sign of that is the event loop's lag. So the limit drops quickly while the loop
lags, and climbs slowly while it does not. Unlike in TCP, the increase is a small factor too.
"""

from time import monotonic

from shop_chassis.bucket import Clock

MIN_LIMIT = 32  # with so few requests in flight, lag has some other cause
STEP = 0.1  # seconds between changes
DECREASE, INCREASE = 0.6, 1.05


class AdaptiveConcurrencyLimit:
    def __init__(self, clock: Clock = monotonic) -> None:
        self._clock = clock
        self._changed_at = clock()
        self._limit: float | None = None  # None while the policy's own limit applies

    def limit(self, slots: float) -> float:
        return min(slots, self._limit or slots)

    def observe(self, *, lagging: bool, in_flight: int, slots: float) -> None:
        if (steps := (self._clock() - self._changed_at) / STEP) < 1:
            return
        self._changed_at = self._clock()
        if lagging and in_flight > MIN_LIMIT:
            self._limit = max(MIN_LIMIT, DECREASE * min(self.limit(slots), 2 * in_flight))
        elif self._limit and not lagging:
            raised = self._limit * INCREASE ** min(steps, 100)
            self._limit = raised if raised < slots else None
