"""Open-loop and closed-loop load."""

import asyncio
from time import monotonic

from shop_lab.traffic.client import OutOfFiles
from shop_lab.traffic.samples import Action, Recorder


async def open_loop(
    action: Action,
    recorder: Recorder,
    rate: float,
    seconds: float,
    *,
    after: float = 0,
    stop: asyncio.Event | None = None,
) -> None:
    """Start actions at a fixed rate however slow the answers are, as independent shoppers do.

    Each is timed from its scheduled start, which avoids coordinated omission.
    """
    await asyncio.sleep(after)
    began = monotonic()
    try:
        async with asyncio.TaskGroup() as tasks:
            for number in range(int(rate * seconds)):
                due = began + number / rate
                while (early := due - monotonic()) > 0:
                    await asyncio.sleep(max(early, 0.001))
                if stop and stop.is_set():
                    break
                tasks.create_task(recorder.time(action, due))
    except* OutOfFiles:
        raise OutOfFiles from None  # one error, in place of a group of equal ones


async def closed_loop(action: Action, recorder: Recorder, connections: int, seconds: float) -> None:
    """Each connection sends again as soon as it is answered. This finds the capacity."""
    ends = monotonic() + seconds

    async def repeat() -> None:
        while (now := monotonic()) < ends:
            await recorder.time(action, now)

    await asyncio.gather(*(repeat() for _ in range(connections)))
