"""Postgres, with every wait bounded and every error sorted into "no", "unknown" or a bug.

Work whose deadline has passed is not started. Work that has started is left to finish, since
cancelling costs a connection just when there is none to spare. A watchdog closes a connection
that stays busy too long, which is the only thing that gets a task back from a frozen server.

Each unit of work has a name, for traces and as a place where a crash can be injected.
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
from shop_chassis.telemetry.logs import warn_seldom

BUSY_LIMIT = 3.0  # seconds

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
    "client_connection_check_interval": "1s",
    "jit": "off",
    # Plans are cached. One made while a table was empty would go on scanning it as it grows.
    "enable_seqscan": "off",
    "enable_mergejoin": "off",
    "random_page_cost": "1.1",
}


async def _keep_session(_connection: Connection) -> None:
    """Skip asyncpg's round trip on each release. Nothing here sets session state."""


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
            reset=_keep_session,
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
                    await asyncio.wait_for(fault.strike(), limit)  # as the watchdog would
                wait = min(deadline.require("postgres"), BUSY_LIMIT)
                connection = await self._pool.acquire(timeout=wait)
                watchdog = asyncio.get_running_loop().call_later(limit, _abandon, connection)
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
            warn_seldom("call failed", "postgres", error=reason)
            raise Unavailable("postgres", reason, local=True) from error
        except Unavailable as error:
            error.local |= error.dependency == "postgres" and error.retryable  # an injected fault
            raise
        finally:
            self._seconds.observe(monotonic() - started)
            metrics.calls.labels(self._service, "postgres", name, outcome).inc()


def _abandon(connection: Any) -> None:
    try:
        connection.terminate()
    except asyncpg.InterfaceError:  # the server closed it first
        return
