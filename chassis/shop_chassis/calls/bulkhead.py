"""A bulkhead: a fixed number of slots, so that one slow thing cannot take up the whole process."""

import asyncio
import math
from collections import deque
from time import monotonic

# In multiples of `wait`: the longest expected wait that is accepted, and the longest real one.
MAX_EXPECTED_WAIT, MAX_WAIT = 2, 3
SMOOTHING = 1 / 64  # of the moving average below
AVERAGE_VALID_FOR = 1  # seconds after the queue last moved


class Bulkhead:
    def __init__(self) -> None:
        self.taken = 0
        self._waiters: deque[tuple[asyncio.Future[bool], float]] = deque()
        self._moved_at = -math.inf
        self._interval = 0.0  # the average seconds in which the queue moves up by one

    def in_use(self) -> int:
        return self.taken

    def enter(self, slots: float) -> bool:
        if self.taken >= slots:
            return False
        self.taken += 1
        return True

    async def queue(self, wait: float) -> bool:
        """After `enter` has failed, wait for a slot to be handed over.

        Returns False at once if the oldest waiter has waited for `wait`, or if the expected wait
        is too long. So a burst is absorbed, and a lasting overload is refused without delay.
        """
        now = monotonic()
        if now - self._moved_at > AVERAGE_VALID_FOR:
            self._interval = 0
        stuck = self._waiters and now - self._waiters[0][1] > wait
        if stuck or len(self._waiters) * self._interval > MAX_EXPECTED_WAIT * wait:
            return False
        loop = asyncio.get_running_loop()
        waiter: asyncio.Future[bool] = loop.create_future()
        self._waiters.append((waiter, now))
        timer = loop.call_later(MAX_WAIT * wait, self._time_out, waiter)
        try:
            return await waiter
        finally:
            timer.cancel()

    def leave(self, slots: float = math.inf) -> None:
        """Pass the slot to the next waiter, unless the number of slots has shrunk meanwhile."""
        while self._waiters and self.taken <= slots:
            waiter, joined_at = self._waiters.popleft()
            if not waiter.done():
                since, self._moved_at = max(self._moved_at, joined_at), monotonic()
                self._interval += SMOOTHING * (self._moved_at - since - self._interval)
                waiter.set_result(True)
                return
        self.taken -= 1

    def _time_out(self, waiter: asyncio.Future[bool]) -> None:
        if not waiter.done():
            waiter.set_result(False)
        while self._waiters and self._waiters[0][0].done():
            self._waiters.popleft()
