"""Two ways to offer load. An action is told when it was due, and is timed from then."""

import asyncio
from collections.abc import Callable, Coroutine
from time import monotonic
from typing import Any

from shop_lab.traffic.client import OutOfFiles

Action = Callable[[float], Coroutine[Any, Any, object]]


async def at_rate(
    rate: float, seconds: float, action: Action, stop: asyncio.Event | None = None
) -> None:
    """Open loop: start on schedule however slow the answers are, as independent shoppers do."""
    began = monotonic()
    try:
        async with asyncio.TaskGroup() as tasks:
            for number in range(int(rate * seconds)):
                due = began + number / rate
                while (early := due - monotonic()) > 0:
                    await asyncio.sleep(max(early, 0.001))
                if stop and stop.is_set():
                    break
                tasks.create_task(action(due))
    except* OutOfFiles:
        raise OutOfFiles from None  # once, and not as a group


async def flat_out(connections: int, seconds: float, action: Action) -> None:
    """Closed loop: each connection starts again when it is answered. This finds the capacity."""
    ends = monotonic() + seconds

    async def keep_asking() -> None:
        while (now := monotonic()) < ends:
            await action(now)

    await asyncio.gather(*(keep_asking() for _ in range(connections)))
