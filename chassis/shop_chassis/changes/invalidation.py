"""Cache invalidation by a feed: one call asks the source what has changed since the last call.

A value that the answer does not name is as good as one loaded when the call was sent. So a cached
value is never more out of date than the TTL allows, and when its source stops answering it expires
like any other. The feed is not polled while nobody uses the cache.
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

POLLS_PER_TTL = 3
MAX_SUBJECTS = 20_000  # remembered one by one; past that, everything is invalidated

# Takes the cursor of the last answer. Returns the next, and the subjects that changed in between.
ListChanges = Callable[[str], Awaitable[tuple[str, Sequence[str]]]]


class InvalidationFeed:
    def __init__(
        self, source: Dependency, list_changes: ListChanges, clock: Clock = monotonic
    ) -> None:
        self.source = source
        self._list_changes = list_changes
        self._clock = clock
        self._cursor = ""
        self._due_at = -math.inf
        self._confirmed_at = -math.inf
        self._invalidated_at: dict[str, float] = {}  # by subject
        self._all_invalidated_at = math.inf

    def poll(self, now: float) -> None:
        """Fetch the changes in the background, if it is time to."""
        if now < self._due_at:
            return
        rules = self.source.control.policy.cache
        if 0 < rules.ttl < rules.max_age:
            self._due_at = math.inf
            spawn(self._fetch(rules.ttl / POLLS_PER_TTL), Context())

    def unchanged_until(self, subject: str, loaded_at: float) -> float:
        """The last moment at which a value is known to have been valid.

        `loaded_at` is when its load began: one that began before the invalidation arrived may
        have read the old row, however late it ended.
        """
        if loaded_at > self._invalidated_at.get(subject, self._all_invalidated_at):
            return self._confirmed_at
        return -math.inf

    async def _fetch(self, interval: float) -> None:
        asked_at = self._clock()
        try:
            with suppress(Unavailable, Refused):
                self._cursor, subjects = await self._list_changes(self._cursor)
                self._confirmed_at, now = asked_at, self._clock()
                if EVERYTHING in subjects or len(self._invalidated_at) > MAX_SUBJECTS:
                    self._invalidated_at, self._all_invalidated_at = {}, now
                else:
                    self._invalidated_at |= dict.fromkeys(subjects, now)
        finally:
            self._due_at = asked_at + interval
