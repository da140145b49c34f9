"""The queue of commands for the agent on the host. It long-polls, as the lab cannot reach it."""

import asyncio
import math
import secrets
from collections import deque
from collections.abc import Awaitable
from dataclasses import dataclass, field
from time import monotonic
from typing import Literal

from shop_ops.errors import ShopError

LONG_POLL = 20  # seconds that the agent's request is held open
GONE_AFTER = 2.5  # seconds without such a request
MAX_RUNNING = 6


@dataclass
class Job:
    action: str
    value: str
    command: str
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    state: Literal["queued", "running", "done", "failed"] = "queued"
    output: str = ""


class Jobs:
    def __init__(self) -> None:
        self._jobs: deque[Job] = deque()
        self._added = asyncio.Event()
        self._polling = 0
        self._polled_at = -math.inf

    @property
    def agent_connected(self) -> bool:
        return self._polling > 0 or monotonic() - self._polled_at < GONE_AFTER

    def recent(self) -> list[Job]:
        self._drop_orphans()
        return list(self._jobs)

    def add(self, job: Job) -> str:
        if len(self._unfinished()) >= MAX_RUNNING:
            raise ShopError(f"{MAX_RUNNING} commands are still running. Wait for one to end.")
        for old in [each for each in self._jobs if each.state in ("done", "failed")][:-MAX_RUNNING]:
            self._jobs.remove(old)
        self._jobs.append(job)
        self._added.set()
        return job.id

    async def take(self, disconnected: Awaitable[object]) -> Job | None:
        self._drop_orphans()
        self._polling += 1
        if not self._queued():
            self._added.clear()
        gone, added = asyncio.ensure_future(disconnected), asyncio.ensure_future(self._added.wait())
        try:
            await asyncio.wait(
                [gone, added], timeout=LONG_POLL, return_when=asyncio.FIRST_COMPLETED
            )
            if gone.done() or (job := self._queued()) is None:
                return None
            job.state = "running"
            return job
        finally:
            gone.cancel()
            added.cancel()
            self._polling -= 1
            self._polled_at = monotonic()

    def finish(self, job_id: str, ok: bool, output: str) -> None:
        for job in self._jobs:
            if job.id == job_id:
                job.state, job.output = "done" if ok else "failed", output

    def _queued(self) -> Job | None:
        return next((job for job in self._jobs if job.state == "queued"), None)

    def _unfinished(self) -> list[Job]:
        return [job for job in self._jobs if job.state in ("queued", "running")]

    def _drop_orphans(self) -> None:
        """Fail the jobs when the agent is gone, so that an old kill does not run later."""
        for job in () if self.agent_connected else self._unfinished():
            self.finish(job.id, False, "The agent on the host has gone. `shop up` starts it.")
