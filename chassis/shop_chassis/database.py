"""A Postgres connection pool in which every wait has a timeout and every error is classified.

Bad data raises `Invalid`. An outage raises `Unavailable`, and the write may or may not have
committed. Any other error is a bug.

Work whose deadline has passed is not started. Work that has started is not cancelled at its
deadline, since that would cost a connection just when the server is overloaded. Instead a watchdog
closes a connection that stays busy too long: nothing else frees a task from a frozen server.

Each statement or transaction has a name, for its span, its metrics and its crash points.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import monotonic
from typing import Any
from urllib.parse import urlsplit

import asyncpg
from asyncpg import Connection, Record
from opentelemetry.trace import SpanKind

from shop_chassis import deadline
from shop_chassis.errors import ConstraintViolated, Invalid, Unavailable, describe
from shop_chassis.faults import Faults
from shop_chassis.telemetry import metrics, tracing
from shop_chassis.telemetry.logs import warn_rate_limited

BUSY_LIMIT = 3.0  # seconds until the watchdog closes a busy connection

# Postgres keeps a prepared statement's generic plan until its tables are next analyzed, so a plan
# made for a nearly empty table goes on scanning it as it grows. Preparing again every few seconds
# makes a plan for the table's present size, which the planner knows without statistics.
STATEMENT_LIFETIME = 5  # seconds

_BAD_DATA = (asyncpg.DataError, asyncpg.ProgramLimitExceededError)
_OUTAGES = (
    OSError,  # includes TimeoutError
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.TransactionRollbackError,
    asyncpg.LockNotAvailableError,
    asyncpg.IdleInTransactionSessionTimeoutError,
)
_SESSION = {
    # A process that is frozen inside a transaction must not hold its locks for long.
    "idle_in_transaction_session_timeout": "2s",
    "lock_timeout": "2500ms",
    "client_connection_check_interval": "1s",  # stop a query whose client has gone
    "jit": "off",  # compiling takes longer than these short queries do
    "random_page_cost": "1.1",  # for data in memory or on an SSD
}


async def _skip_reset(_connection: Connection) -> None:
    """Saves a round trip on each release. So use SET LOCAL, and never session state."""


class Database:
    def __init__(
        self, service: str, url: str, password: str | None, pool_size: int, faults: Faults
    ) -> None:
        self._service = service
        self._faults = faults
        self._address = urlsplit(url).netloc.rpartition("@")[2]
        self._seconds = metrics.call_seconds.labels(service, "postgres")
        self._pool = asyncpg.create_pool(
            url,
            user=None if "@" in url else service,
            password=password,
            min_size=0,  # start without Postgres, and connect on demand
            max_size=pool_size,
            max_inactive_connection_lifetime=15,
            max_cached_statement_lifetime=STATEMENT_LIFETIME,
            reset=_skip_reset,
            server_settings={**_SESSION, "search_path": f'"{service}", public'},
        )

    async def open(self) -> None:
        await self._pool

    def close(self) -> None:
        self._pool.terminate()

    async def ping(self) -> None:
        with deadline.within(1):
            async with self._connection("ping", 1) as connection:
                await connection.execute("SELECT 1")

    async def read(self, name: str, sql: str, *args: Any) -> list[Record]:
        async with self._connection(name, BUSY_LIMIT) as connection:
            return list(await connection.fetch(sql, *args))

    async def write(self, name: str, sql: str, *args: Any) -> list[Record]:
        """Commit one statement, in one round trip."""
        async with self._connection(name, BUSY_LIMIT) as connection:
            self._faults.crash_point("before", name)
            rows: list[Record] = await connection.fetch(sql, *args)
        self._faults.crash_point("after", name)
        return rows

    @asynccontextmanager
    async def transaction(self, name: str, limit: float = BUSY_LIMIT) -> AsyncIterator[Connection]:
        """Commit several statements together. Make no remote call inside."""
        async with self._connection(name, limit) as connection, connection.transaction():
            yield connection
            self._faults.crash_point("before", name)
        self._faults.crash_point("after", name)

    @asynccontextmanager
    async def _connection(self, name: str, limit: float) -> AsyncIterator[Any]:
        started, outcome = monotonic(), "failed"
        try:
            with tracing.span(f"postgres {name}", SpanKind.CLIENT):
                if fault := self._faults.on_call("postgres"):
                    await asyncio.wait_for(fault.apply(), limit)  # as the watchdog would
                wait = min(deadline.require("postgres"), BUSY_LIMIT)
                connection = await self._pool.acquire(timeout=wait)
                watchdog = asyncio.get_running_loop().call_later(limit, _terminate, connection)
                try:
                    yield connection
                finally:
                    watchdog.cancel()
                    await self._pool.release(connection, timeout=limit)
                if fault and fault.drop_reply:
                    raise Unavailable("postgres", "injected fault")
            outcome = "ok"
        except _BAD_DATA as error:
            outcome = "refused"
            raise Invalid("bad-value", "A value is out of range or malformed.") from error
        except asyncpg.IntegrityConstraintViolationError as error:
            # Not chained, or the traceback would put the whole row in the log.
            raise ConstraintViolated(f"{name}: {describe(error)}") from None
        except _OUTAGES as error:
            reason = f"{describe(error)} ({self._address}, after {monotonic() - started:.1f} s)"
            warn_rate_limited("call failed", "postgres", error=reason)
            raise Unavailable("postgres", reason, local=True) from error
        except Unavailable as error:
            error.local |= error.dependency == "postgres" and error.retryable  # an injected fault
            raise
        finally:
            self._seconds.observe(monotonic() - started)
            metrics.calls.labels(self._service, "postgres", name, outcome).inc()


def _terminate(connection: Any) -> None:
    try:
        connection.terminate()
    except asyncpg.InterfaceError:  # the server closed it first
        return
