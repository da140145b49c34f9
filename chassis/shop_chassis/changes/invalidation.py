"""One question renews a whole cache: "what has changed since I last asked?"

A value that the answer does not name is as good as one loaded when the question was sent. So a
watched value is never older than the TTL allows, and when its source stops answering it expires
like any other. Nothing is asked while nobody uses the cache.
"""

import math
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from contextvars import Context
from time import monotonic

from shop_chassis.bucket import Clock
from shop_chassis.calls.dependency import Dependency
from shop_chassis.changes import EVERYTHING
from shop_chassis.errors import Refused, Unavailable
from shop_chassis.tasks import spawn

ASKS_PER_TTL = 3
MOST_REMEMBERED = 20_000  # subjects

# Takes the cursor of the last answer. Returns the next, and the subjects that changed in between.
Ask = Callable[[str], Awaitable[tuple[str, Sequence[str]]]]


class InvalidationFeed:
    def __init__(self, source: Dependency, ask: Ask, clock: Clock = monotonic) -> None:
        self.source = source
        self._ask = ask
        self._clock = clock
        self._cursor = ""
        self._due_at = -math.inf
        self._confirmed_at = -math.inf
        self._heard_of: dict[str, float] = {}  # when each subject was last said to have changed
        self._heard_of_all = math.inf

    def poll(self, now: float) -> None:
        """Ask again if it is time to. Nobody waits for the answer."""
        if now < self._due_at:
            return
        rules = self.source.control.policy.cache
        if 0 < rules.ttl < rules.max_age:
            self._due_at = math.inf
            spawn(self._catch_up(rules.ttl / ASKS_PER_TTL), Context())

    def unchanged_until(self, subject: str, loaded_at: float) -> float:
        """The last moment at which a value is known to have been right.

        `loaded_at` is when its load began: one that began before the news came may have read the
        old row, however late it ended.
        """
        if loaded_at > self._heard_of.get(subject, self._heard_of_all):
            return self._confirmed_at
        return -math.inf

    async def _catch_up(self, pause: float) -> None:
        asked_at = self._clock()
        try:
            with suppress(Unavailable, Refused):
                self._cursor, subjects = await self._ask(self._cursor)
                self._confirmed_at, now = asked_at, self._clock()
                if EVERYTHING in subjects or len(self._heard_of) > MOST_REMEMBERED:
                    self._heard_of, self._heard_of_all = {}, now
                else:
                    self._heard_of |= dict.fromkeys(subjects, now)
        finally:
            self._due_at = asked_at + pause
