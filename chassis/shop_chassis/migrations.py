"""Apply a folder of numbered SQL files to the service's own schema, each of them once.

All pending files run in one transaction under one lock. So replicas may start together, and a
migration that fails changes nothing.

While a migration waits for a table, every query on that table waits behind it. So it gives way to
a long reader, such as a backup, with `Unavailable`, and start-up tries again.
"""

from pathlib import Path

import asyncpg
from asyncpg import Connection

from shop_chassis.database import Database
from shop_chassis.telemetry.logs import log

TIME_LIMIT = 3600


class MigrationFailed(Exception):
    pass


async def create_schema(database: Database, name: str) -> None:
    """Without it, the tables would go to `public`, and be shared with every other service."""
    async with database.transaction("migrate") as connection:
        await connection.execute("SELECT pg_advisory_xact_lock(hashtext('create schema'))")
        # IF NOT EXISTS would need the right to create schemas even when there is nothing to do.
        if not await connection.fetchval("SELECT 1 FROM pg_namespace WHERE nspname = $1", name):
            await connection.execute(f'CREATE SCHEMA "{name}"')


async def migrate(database: Database, folders: list[Path]) -> None:
    async with database.transaction("migrate", TIME_LIMIT) as connection:
        applied = await apply_pending(connection, folders)
    if applied:
        log.info("migrated", files=applied)


async def apply_pending(connection: Connection, folders: list[Path]) -> list[str]:
    """In the caller's transaction and its current schema. Returns the names of the files."""
    files = {
        f"{folder.parent.name}/{file.name}": file.read_text(encoding="utf-8")
        for folder in folders
        for file in sorted(folder.glob("*.sql"))
    }
    await connection.execute("""
        SET LOCAL lock_timeout = 0;
        SELECT pg_advisory_xact_lock(hashtext(current_schema()));
        SET LOCAL lock_timeout = '200ms';
        CREATE TABLE IF NOT EXISTS migrations (
            name text PRIMARY KEY,
            applied_at timestamptz NOT NULL DEFAULT now()
        )""")
    applied = {row["name"] for row in await connection.fetch("SELECT name FROM migrations")}
    pending = [name for name in files if name not in applied]
    for name in pending:
        try:
            await connection.execute(files[name])
        except asyncpg.PostgresError as error:
            if connection.is_closed() or isinstance(error, asyncpg.LockNotAvailableError):
                raise
            raise MigrationFailed(f"{name}: {error}") from None
        await connection.execute("INSERT INTO migrations (name) VALUES ($1)", name)
    return pending
