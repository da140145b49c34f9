"""How many requests a process can really work on at once.

A fixed number of slots bounds memory, but not time: when CPU is short, requests in all the slots
slow each other down until every one is late. The sign of that is the event loop's lag. So the
limit drops quickly while the loop lags, and climbs slowly while it does not.
"""

from time import monotonic

from shop_chassis.bucket import Clock

LEAST = 32  # with so few in hand, lag has some other cause
STEP = 0.1  # seconds between changes
DOWN, UP = 0.6, 1.05


class Throttle:
    def __init__(self, clock: Clock = monotonic) -> None:
        self._clock = clock
        self._changed_at = clock()
        self._limit: float | None = None  # None while nothing is held back

    def limit(self, slots: float) -> float:
        return min(slots, self._limit or slots)

    def observe(self, *, lagging: bool, in_hand: int, slots: float) -> None:
        if (steps := (self._clock() - self._changed_at) / STEP) < 1:
            return
        self._changed_at = self._clock()
        if lagging and in_hand > LEAST:
            self._limit = max(LEAST, DOWN * min(self.limit(slots), 2 * in_hand))
        elif self._limit and not lagging:
            raised = self._limit * UP ** min(steps, 100)
            self._limit = raised if raised < slots else None
