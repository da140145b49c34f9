"""Wait for the work in flight, then check every invariant on one snapshot."""

import asyncio
import re
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

import asyncpg
from asyncpg import Connection

from shop_ops.audit import events, in_flight
from shop_ops.dead_letters import UNREADABLE, connected

SHOWN = 10  # breaches of each invariant
PING_TIMEOUT = 5  # seconds that Postgres may take to answer a ping


@dataclass(frozen=True)
class Breach:
    invariant: str
    detail: str


@dataclass
class Report:
    breaches: list[Breach] = field(default_factory=list)
    unfinished: str | None = None  # why the audit is incomplete
    in_flight: list[str] = field(default_factory=list)  # the oldest of what was waited for
    discarded: int = 0  # events of which no effect is expected
    checked: list[str] = field(default_factory=list)
    orders: dict[str, int] = field(default_factory=dict)  # by status

    @property
    def finished(self) -> bool:
        return self.unfinished is None

    @property
    def ok(self) -> bool:
        return self.finished and not self.breaches


async def audit(database_url: str, wait: float = 45, expire_after: float = 900) -> Report:
    """Orders that are placed meanwhile are checked as they stand, and not waited for."""
    report = Report()
    try:
        async with asyncio.TaskGroup() as tasks:
            watching = tasks.create_task(_while_postgres_answers(database_url))
            await _audit(database_url, wait, timedelta(seconds=expire_after), report)
            watching.cancel()
    except* UNREADABLE as errors:
        cause = errors.exceptions[0]
        report.unfinished = f"Postgres could not be read: {str(cause) or 'it does not answer'}"
    return report


async def _audit(database_url: str, wait: float, expire_after: timedelta, report: Report) -> None:
    connection = await asyncpg.connect(database_url, server_settings={"jit": "off"})
    try:
        report.unfinished = await in_flight.wait_for_all(connection, wait)
        if report.unfinished:
            report.in_flight = await in_flight.oldest(connection, SHOWN)
        await check(connection, expire_after, report)
    finally:
        connection.terminate()


async def check(connection: Connection, expire_after: timedelta, report: Report) -> None:
    async with connection.transaction(isolation="repeatable_read"):
        await connection.execute("""
            SET LOCAL work_mem = '32MB';
            SET LOCAL max_parallel_workers_per_gather = 0;
            CREATE TEMP TABLE settings (expire_after interval) ON COMMIT DROP""")
        await connection.execute("INSERT INTO settings VALUES ($1)", expire_after)
        await events.create_tables(connection)
        # A table that has grown since it was last analysed must not be joined row by row.
        await connection.execute("ANALYZE settings; SET LOCAL enable_nestloop = off")
        for invariant, sql in _invariants().items():
            await _check_one(connection, invariant, sql, report)
        report.discarded = await connection.fetchval("SELECT count(*) FROM letters WHERE discarded")
        counted = 'SELECT status, count(*) FROM "order".orders GROUP BY status ORDER BY status'
        report.orders = dict(await connection.fetch(counted))


async def _check_one(connection: Connection, invariant: str, sql: str, report: Report) -> None:
    try:
        async with connection.transaction():  # a savepoint, so that the other checks still run
            rows = await connection.fetch(f"SELECT *, count(*) OVER () FROM ({sql}) LIMIT {SHOWN}")
    except asyncpg.UndefinedTableError as error:
        report.unfinished = report.unfinished or f"A service has yet to start: {error}"
        return
    report.checked.append(invariant)
    report.breaches += [Breach(invariant, detail) for detail, _ in rows]
    if rows and rows[0]["count"] > SHOWN:
        report.breaches.append(Breach(invariant, f"and {rows[0]['count'] - SHOWN:,} more"))


def _invariants() -> dict[str, str]:
    text = Path(__file__).with_name("invariants.sql").read_text(encoding="utf-8")
    return dict(re.findall(r"^-- check: (.*?)\n(.*?);$", text, re.MULTILINE | re.DOTALL))


async def _while_postgres_answers(database_url: str) -> None:
    """The checks may rightly take minutes, so a second connection pings the server."""
    async with connected(database_url, PING_TIMEOUT) as connection:
        while True:
            await connection.execute("SELECT 1")
            await asyncio.sleep(1)
