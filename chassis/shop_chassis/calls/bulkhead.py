"""A bulkhead: a fixed number of slots, so that one slow thing cannot take up the whole process."""

import asyncio
import math
from collections import deque

LONGEST = 3  # times `wait`, for those who are in line


class Bulkhead:
    def __init__(self) -> None:
        self.taken = 0
        self._queue: deque[tuple[asyncio.Future[bool], float]] = deque()

    def in_use(self) -> int:
        return self.taken

    def enter(self, slots: float) -> bool:
        if self.taken >= slots:
            return False
        self.taken += 1
        return True

    async def queue(self, wait: float) -> bool:
        """After `enter` has failed, wait for a slot to be handed over.

        Once the first in line has waited for `wait`, the line is too long and nobody may join it.
        So a burst is taken in, and under a lasting overload a refusal comes at once.
        """
        loop = asyncio.get_running_loop()
        if self._queue and loop.time() - self._queue[0][1] > wait:
            return False
        turn: asyncio.Future[bool] = loop.create_future()
        self._queue.append((turn, loop.time()))
        timer = loop.call_later(LONGEST * wait, self._give_up, turn)
        try:
            return await turn
        finally:
            timer.cancel()

    def leave(self, slots: float = math.inf) -> None:
        """Hand the slot on, unless the number of slots has shrunk meanwhile."""
        while self._queue and self.taken <= slots:
            turn, _ = self._queue.popleft()
            if not turn.done():
                turn.set_result(True)
                return
        self.taken -= 1

    def _give_up(self, turn: asyncio.Future[bool]) -> None:
        if not turn.done():
            turn.set_result(False)
        while self._queue and self._queue[0][0].done():
            self._queue.popleft()
