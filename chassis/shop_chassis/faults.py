"""Fault injection, in the chassis's servers and clients, so business code knows nothing of it.

No fault is ever active unless SHOP_FAULT_INJECTION is set.
"""

import asyncio
import os
import random
import signal
import time

from pydantic import BaseModel

from shop_chassis.errors import Unavailable
from shop_chassis.telemetry.logs import log


class Fault(BaseModel, frozen=True):
    target: str  # a service, one instance, "postgres" or "redis"
    delay: float = 0
    error: bool = False
    drop_reply: bool = False  # do the work, then lose the answer
    crash_at: str | None = None  # "before:STEP" or "after:STEP"; a step is a commit or a call
    share: float = 1
    caller: str | None = None
    since: float
    until: float | None = None

    def expired(self) -> bool:
        return self.until is not None and time.time() >= self.until

    async def apply(self) -> None:
        await asyncio.sleep(self.delay)
        if self.error:
            raise Unavailable(self.target, "injected fault")


class Faults:
    """The faults in force, as one process sees them."""

    def __init__(self, service: str, instance: str) -> None:
        self.active: list[Fault] = []
        self._service = service
        self._names = (service, instance)
        self._started_at = time.time()

    def on_request(self, caller: str) -> Fault | None:
        """The fault that hits a request which this process is about to serve, if any."""
        return self._choose(self._names, caller) if self.active else None

    def on_call(self, store: str) -> Fault | None:
        """Postgres and Redis run none of our code, so their faults are applied by their callers."""
        return self._choose((store,), self._service) if self.active else None

    def crash_point(self, side: str, step: str) -> None:
        """Die here, as under `kill -9`, if a fault says so. A restarted process ignores it."""
        for fault in self.active:
            if (
                fault.crash_at == f"{side}:{step}"
                and fault.target in self._names
                and fault.since > self._started_at
                and not fault.expired()
            ):
                log.warning("injected crash", at=fault.crash_at)
                os.kill(os.getpid(), signal.SIGKILL)

    def _choose(self, targets: tuple[str, ...], caller: str) -> Fault | None:
        for fault in self.active:
            if (
                fault.target in targets
                and fault.crash_at is None
                and fault.caller in (None, caller)
                and not fault.expired()
                and random.random() < fault.share
            ):
                return fault
        return None
