"""The time by which the current request must be answered.

It lives in a context variable, so it follows a request through every await and task. It only
shrinks: `within` never extends the time that a caller further up allowed.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic

from shop_chassis.errors import Unavailable

EXPIRED = "deadline passed"

expires_at: ContextVar[float] = ContextVar("expires_at", default=math.inf)


def remaining() -> float:
    return expires_at.get() - monotonic()


def require(dependency: str) -> float:
    """Return the seconds left, or refuse to start work that nobody is waiting for."""
    left = remaining()
    if left <= 0:
        raise Unavailable(dependency, EXPIRED, retryable=False)
    return left


@contextmanager
def within(seconds: float) -> Iterator[None]:
    token = expires_at.set(min(expires_at.get(), monotonic() + seconds))
    try:
        yield
    finally:
        expires_at.reset(token)


def detach() -> None:
    """Free the current task from the deadline of the request that spawned it."""
    expires_at.set(math.inf)
