"""One attempt at a batch of events, which tells a failing handler from an outage.

A slow handler and a frozen Postgres look the same from inside a transaction: time passes, and
the connection is lost. So a handler is called too slow only if Postgres answered just before it
began, and answers again just after. One that blocks the event loop cannot be interrupted.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import monotonic

import asyncpg
from asyncpg import Connection

from shop_chassis.database import BUSY_LIMIT, Database
from shop_chassis.errors import Unavailable, describe

TIME_LIMIT = 8.0  # seconds for the handlers of one batch
IDLE_LIMIT = 2.0  # seconds for which `Database` lets a transaction stay idle

# These say nothing about the event: a peer is away, a lock is held, or the server is out of room.
_TRANSIENT_ERRORS = (
    Unavailable,
    asyncpg.LockNotAvailableError,
    asyncpg.TransactionRollbackError,
    asyncpg.InsufficientResourcesError,
)


class HandlerFailed(Exception):
    """Wraps a handler's error, so that its own OSError is not taken for a lost connection."""


class Attempt:
    def __init__(self, database: Database, *, is_retry: bool) -> None:
        self._database = database
        # A retry may stay idle for its whole time limit, in case the idle limit ended the last try.
        self._idle_limit = TIME_LIMIT if is_retry else IDLE_LIMIT
        self._is_retry = is_retry
        self._overran = False

    @asynccontextmanager
    async def transaction(self, name: str) -> AsyncIterator[Connection]:
        """Raises `Unavailable` only in an outage."""
        wait_longer = f"SET LOCAL idle_in_transaction_session_timeout = '{self._idle_limit}s'"
        try:
            async with self._database.transaction(name, TIME_LIMIT + BUSY_LIMIT) as connection:
                if self._is_retry:
                    await connection.execute(wait_longer)
                yield connection
        except Unavailable as error:
            if not self._overran or isinstance(error.__cause__, _TRANSIENT_ERRORS):
                raise
            await self._database.ping()
            raise _too_slow() from None

    @asynccontextmanager
    async def handling(self) -> AsyncIterator[None]:
        """Use inside the transaction, around the handlers, to apply their time limit."""
        started = monotonic()
        try:
            async with asyncio.timeout(TIME_LIMIT) as timer:
                yield
        except _TRANSIENT_ERRORS:
            raise
        except Exception as error:
            self._check_overrun(started)
            # If the connection is lost, the rollback fails, and `Unavailable` replaces this.
            raise _too_slow() if timer.expired() else HandlerFailed(explain(error)) from error
        self._check_overrun(started)

    def _check_overrun(self, started: float) -> None:
        self._overran = monotonic() - started >= 0.95 * self._idle_limit  # timers can fire early


def explain(error: BaseException) -> str:
    """The error as it is logged, and stored with a dead letter."""
    return str(error) if isinstance(error, HandlerFailed) else describe(error.__cause__ or error)


def _too_slow() -> HandlerFailed:
    return HandlerFailed("TimeoutError: the handler ran out of time")
