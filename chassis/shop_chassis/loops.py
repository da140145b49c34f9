"""Background loops. An outage pauses a loop; any other error is a bug and ends the process."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from shop_chassis.errors import Unavailable
from shop_chassis.telemetry.logs import Outage

# One round of work. It returns True when more is waiting, to be run again at once.
RunOnce = Callable[[], Awaitable[bool | None]]

RETRY_AFTER = 0.5


class Loop:
    """Runs a round every `every` seconds, and sooner when woken.

    `linger` is the least time between rounds that found nothing more to do. It lets work
    accumulate into batches.
    """

    def __init__(self, name: str, run_once: RunOnce, *, every: float, linger: float = 0) -> None:
        self.name = name
        self._run_once = run_once
        self._every = every
        self._linger = linger
        self._woken = asyncio.Event()
        self._stopped = False

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """Let the current round finish, and start no other."""
        self._stopped = True
        self.wake()

    async def run(self) -> None:
        outage = Outage(self.name)
        while not self._stopped:
            self._woken.clear()
            try:
                more = await self._run_once()
            except Unavailable as error:
                outage.began(error)
                await asyncio.sleep(RETRY_AFTER)
                continue
            outage.ended()
            if not more:
                await self._pause()

    async def _pause(self) -> None:
        if self._linger:
            await asyncio.sleep(self._linger)
        with suppress(TimeoutError):
            async with asyncio.timeout(self._every):
                await self._woken.wait()
