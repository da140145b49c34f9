"""A bulkhead: a fixed number of slots, so that one slow thing cannot take up the whole process."""

import asyncio
import math
from collections import deque
from time import monotonic

EXPECTED, LONGEST = 2, 3  # times `wait`: to join the line, and to stay in it
SMOOTHING = 1 / 64
REMEMBERED = 1  # seconds for which the line's pace is believed


class Bulkhead:
    def __init__(self) -> None:
        self.taken = 0
        self._line: deque[tuple[asyncio.Future[bool], float]] = deque()
        self._moved_at = -math.inf
        self._pace = 0.0  # seconds that the line takes to move up by one

    def in_use(self) -> int:
        return self.taken

    def enter(self, slots: float) -> bool:
        if self.taken >= slots:
            return False
        self.taken += 1
        return True

    async def queue(self, wait: float) -> bool:
        """After `enter` has failed, wait for a slot to be handed over.

        Nobody joins a line whose first has waited for `wait`, or that is too long for its pace.
        So a burst is taken in, and under a lasting overload a refusal comes at once.
        """
        now = monotonic()
        if now - self._moved_at > REMEMBERED:
            self._pace = 0
        stuck = self._line and now - self._line[0][1] > wait
        if stuck or len(self._line) * self._pace > EXPECTED * wait:
            return False
        loop = asyncio.get_running_loop()
        turn: asyncio.Future[bool] = loop.create_future()
        self._line.append((turn, now))
        timer = loop.call_later(LONGEST * wait, self._give_up, turn)
        try:
            return await turn
        finally:
            timer.cancel()

    def leave(self, slots: float = math.inf) -> None:
        """Hand the slot on, unless the number of slots has shrunk meanwhile."""
        while self._line and self.taken <= slots:
            turn, joined_at = self._line.popleft()
            if not turn.done():
                since, self._moved_at = max(self._moved_at, joined_at), monotonic()
                self._pace += SMOOTHING * (self._moved_at - since - self._pace)
                turn.set_result(True)
                return
        self.taken -= 1

    def _give_up(self, turn: asyncio.Future[bool]) -> None:
        if not turn.done():
            turn.set_result(False)
        while self._line and self._line[0][0].done():
            self._line.popleft()
