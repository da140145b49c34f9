"""Wait for the work in flight, then check every invariant on one snapshot."""

import asyncio
import re
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

import asyncpg
from asyncpg import Connection

from shop_lab import topology
from shop_lab.audit import in_flight

SHOWN = 10  # breaches of each invariant
SILENCE_LIMIT = 5  # seconds that Postgres may take to answer a ping


@dataclass(frozen=True)
class Breach:
    invariant: str
    detail: str


@dataclass
class Report:
    breaches: list[Breach] = field(default_factory=list)
    unfinished: str | None = None  # why there is no whole verdict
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
    except* (OSError, asyncpg.PostgresError, asyncpg.InterfaceError) as errors:
        cause = errors.exceptions[0]
        report.unfinished = f"Postgres could not be read: {str(cause) or 'it does not answer'}"
    return report


async def _audit(database_url: str, wait: float, expire_after: timedelta, report: Report) -> None:
    connection = await asyncpg.connect(database_url, server_settings={"jit": "off"})
    try:
        report.unfinished = await in_flight.outlast(connection, wait)
        await check(connection, expire_after, report)
    finally:
        connection.terminate()


async def check(connection: Connection, expire_after: timedelta, report: Report) -> None:
    async with connection.transaction(isolation="repeatable_read"):
        await connection.execute("""
            SET LOCAL work_mem = '32MB';
            SET LOCAL max_parallel_workers_per_gather = 0;
            CREATE TEMP TABLE in_flight (consumer text, kind text, subject text) ON COMMIT DROP;
            CREATE TEMP TABLE settings (expire_after interval) ON COMMIT DROP""")
        await connection.execute("INSERT INTO settings VALUES ($1)", expire_after)
        await connection.copy_records_to_table(
            "in_flight", records=await in_flight.list_events(connection)
        )
        # A table that has grown since it was last analysed must not be joined row by row.
        await connection.execute("ANALYZE in_flight, settings; SET LOCAL enable_nestloop = off")
        for invariant, sql in _invariants().items():
            rows = await connection.fetch(f"SELECT *, count(*) OVER () FROM ({sql}) LIMIT {SHOWN}")
            report.checked.append(invariant)
            report.breaches += [Breach(invariant, detail) for detail, _ in rows]
            if rows and rows[0]["count"] > SHOWN:
                report.breaches.append(Breach(invariant, f"and {rows[0]['count'] - SHOWN:,} more"))
        counted = 'SELECT status, count(*) FROM "order".orders GROUP BY status ORDER BY status'
        report.orders = dict(await connection.fetch(counted))


def _invariants() -> dict[str, str]:
    text = Path(__file__).with_name("invariants.sql").read_text(encoding="utf-8")
    dead_letters = " UNION ALL ".join(
        f"""SELECT format('{part.name} could not apply %s %s: %s', type, event_id, error)
            FROM "{part.name}".dead_letters"""
        for part in topology.parts().values()
        if part.has_schema
    )
    listed = dict(re.findall(r"^-- check: (.*?)\n(.*?);$", text, re.MULTILINE | re.DOTALL))
    return listed | {"no event is a dead letter": dead_letters}


async def _while_postgres_answers(database_url: str) -> None:
    """The checks may rightly take minutes, so a frozen server is noticed from the side."""
    connection = await asyncpg.connect(database_url, timeout=SILENCE_LIMIT)
    try:
        while True:
            await connection.execute("SELECT 1", timeout=SILENCE_LIMIT)
            await asyncio.sleep(1)
    finally:
        connection.terminate()
