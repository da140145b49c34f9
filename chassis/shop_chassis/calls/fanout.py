"""Fan-out: a page waits for the slowest of its calls, not for their sum."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar, overload

from shop_chassis.control import Control

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")
E = TypeVar("E")
Call = Coroutine[Any, Any, A]


class FanOut:
    def __init__(self, control: Control) -> None:
        self._control = control

    @overload
    async def __call__(self, a: Call[A], b: Call[B], /) -> tuple[A, B]: ...
    @overload
    async def __call__(self, a: Call[A], b: Call[B], c: Call[C], /) -> tuple[A, B, C]: ...
    @overload
    async def __call__(
        self, a: Call[A], b: Call[B], c: Call[C], d: Call[D], /
    ) -> tuple[A, B, C, D]: ...
    @overload
    async def __call__(
        self, a: Call[A], b: Call[B], c: Call[C], d: Call[D], e: Call[E], /
    ) -> tuple[A, B, C, D, E]: ...

    async def __call__(self, *calls: Call[Any]) -> tuple[Any, ...]:
        """Run the calls together, under the caller's deadline. The first error is raised."""
        if self._control.policy.serving.parallel:
            return tuple(await asyncio.gather(*calls))
        try:
            return tuple([await call for call in calls])
        finally:
            for call in calls:
                call.close()
