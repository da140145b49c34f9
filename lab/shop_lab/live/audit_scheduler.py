"""Decide when to run the audit, and keep its last report. It reads every order, so it is costly."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from typing import Any

from shop_chassis.tasks import spawn
from shop_ops.audit import Report

IDLE_GAP, BUSY_GAP = 10, 60  # the least seconds between audits, without and with writes
TIME_SHARE = 0.03  # the most time spent auditing, however large the tables grow


class AuditScheduler:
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

    def refresh_if_due(self, *, changed: bool, watched: bool) -> None:
        """Audit if a page is open, and the last report may be out of date."""
        self._outdated |= changed
        gap = max(BUSY_GAP if changed else IDLE_GAP, self._took / TIME_SHARE)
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
        if self._report.finished:  # an unfinished audit mostly waited, which costs nothing
            self._took = self._ended_at - began
