"""Long polling: how one process waits for the outcome of work that runs in another.

The work runs apart from any request, so a caller that gives up cancels nothing. The server holds
the request for a moment (`hold`), which is enough for most work, and otherwise answers "pending".
The client then asks again, with exponential backoff (`poll`).

The limit: either side may end with "pending". That means unknown, and never failed.
"""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from time import monotonic
from typing import Any, TypeVar

T = TypeVar("T")

# Seconds. A batch RPC has one response, so its slowest item delays all the others by this much.
HOLD = 0.1


async def hold(outcomes: Collection[asyncio.Future[Any]]) -> None:
    """The server's side. Wait until all the outcomes are known, or for `HOLD` at most."""
    if outcomes:
        await asyncio.wait(outcomes, timeout=HOLD)


async def poll(
    answer: T,
    ask_again: Callable[[], Awaitable[T]],
    *,
    is_pending: Callable[[T], bool],
    backoff: tuple[float, float],
    within: float,
) -> T:
    """The client's side. Returns the first answer that is not pending, or else the last one.

    `backoff` is the first pause and the longest, in seconds. No request starts after `within`.
    """
    pause, longest = backoff
    give_up_at = monotonic() + within
    while is_pending(answer) and monotonic() + pause <= give_up_at:
        await asyncio.sleep(pause)
        answer = await ask_again()
        pause = min(2 * pause, longest)
    return answer
