"""Liveness and readiness, which answer two different questions.

/live asks "would a restart help?". It depends on nothing outside the process, so an outage
elsewhere never sets off a restart storm. /ready asks "should traffic come here?". It follows
the mandatory dependency, with thresholds so that one slow check does not make it flap.
"""

import asyncio
from collections.abc import Awaitable, Callable

from shop_chassis.errors import Unavailable
from shop_chassis.telemetry.logs import Outage

FAILURES_TO_UNREADY = 3
SUCCESSES_TO_READY = 2
RECHECK_AFTER = 0.25


class Health:
    def __init__(self) -> None:
        self.live = True
        self.started = False
        self.stopping = asyncio.Event()
        self._dependency_up = True
        self._streak = 0  # consecutive checks that disagree with `_dependency_up`
        self._outage = Outage("readiness")

    @property
    def ready(self) -> bool:
        return self.live and self.started and self._dependency_up and not self.stopping.is_set()

    async def check(self, ping: Callable[[], Awaitable[None]]) -> bool:
        """Check the mandatory dependency once. Returns True if it should be checked again now."""
        try:
            await ping()
        except Unavailable as error:
            self.record(error)
        else:
            self.record(None)
        if self._streak:
            await asyncio.sleep(RECHECK_AFTER)
        return self._streak > 0

    def record(self, error: Unavailable | None) -> None:
        self._streak = 0 if (error is None) == self._dependency_up else self._streak + 1
        if error is not None and self._streak >= FAILURES_TO_UNREADY:
            self._dependency_up, self._streak = False, 0
            self._outage.began(error)
        elif error is None and self._streak >= SUCCESSES_TO_READY:
            self._dependency_up, self._streak = True, 0
            self._outage.ended()
