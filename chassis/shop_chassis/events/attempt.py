"""One try at a batch of events, and whose fault it is if that fails: the handler's or an outage's.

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
IDLE_LIMIT = 2.0  # seconds that `Database` lets a transaction pause, lest it be frozen

# These say nothing about the event: a peer is away, a lock is held, or the server is out of room.
_CIRCUMSTANCES = (
    Unavailable,
    asyncpg.LockNotAvailableError,
    asyncpg.TransactionRollbackError,
    asyncpg.InsufficientResourcesError,
)


class HandlerFailed(Exception):
    """Stands for a handler's error, so that its own OSError is not taken for a lost connection."""


class Attempt:
    def __init__(self, database: Database, *, is_retry: bool) -> None:
        self._database = database
        # A retry may pause for as long as it may run, in case a pause is what failed before.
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
            if not self._overran or isinstance(error.__cause__, _CIRCUMSTANCES):
                raise
            await self._database.ping()
            raise _too_slow() from None

    @asynccontextmanager
    async def handling(self) -> AsyncIterator[None]:
        """Inside the transaction, around the handlers."""
        started = monotonic()
        try:
            async with asyncio.timeout(TIME_LIMIT) as timer:
                yield
        except _CIRCUMSTANCES:
            raise
        except Exception as error:
            self._note_time(started)
            # If the connection is lost, the rollback fails, and `Unavailable` replaces this.
            raise _too_slow() if timer.expired() else HandlerFailed(explain(error)) from error
        self._note_time(started)

    def _note_time(self, started: float) -> None:
        self._overran = monotonic() - started >= 0.95 * self._idle_limit  # timers can fire early


def explain(error: BaseException) -> str:
    """For a dead letter."""
    return str(error) if isinstance(error, HandlerFailed) else describe(error.__cause__ or error)


def _too_slow() -> HandlerFailed:
    return HandlerFailed("TimeoutError: the handler ran out of time")
