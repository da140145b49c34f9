"""The audit's latest verdict. An audit reads every order, so it is run sparingly."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from typing import Any

from shop_chassis.tasks import spawn
from shop_ops.audit import Report

CALM_GAP, BUSY_GAP = 10, 60  # least seconds between audits, without and with writes going on
TIME_SHARE = 0.03  # of the clock, at most, however long the tables grow


class Verdict:
    def __init__(
        self, audit: Callable[[], Awaitable[Report]], clock: Callable[[], float] = time.time
    ) -> None:
        self._audit = audit
        self._clock = clock
        self._running: asyncio.Task[None] | None = None
        self._report: Report | None = None
        self._ended_at = -math.inf
        self._took = 0.0
        self._outdated = True

    def consider(self, *, changed: bool, watched: bool) -> None:
        """Audit if someone is looking, and the last verdict may no longer hold."""
        self._outdated |= changed
        gap = max(BUSY_GAP if changed else CALM_GAP, self._took / TIME_SHARE)
        if watched and self._outdated and self._clock() - self._ended_at >= gap:
            self.refresh()

    def refresh(self) -> None:
        if self._running is None:
            self._outdated, self._running = False, spawn(self._run())

    def figures(self) -> dict[str, Any]:
        return {
            "running": self._running is not None,
            "outdated": self._outdated,
            "at": self._report and self._ended_at,
            "report": self._report,
        }

    async def _run(self) -> None:
        began = self._clock()
        try:
            self._report = await self._audit()
            self._outdated |= not self._report.finished
        finally:
            self._running, self._ended_at = None, self._clock()
        if self._report.finished:  # otherwise the time went on waiting, which costs nothing
            self._took = self._ended_at - began
