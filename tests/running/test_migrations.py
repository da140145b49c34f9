"""Replicas may start together, and a migration that fails changes nothing."""

import asyncio
import uuid

import asyncpg
import pytest

from shop_chassis.database import Database
from shop_chassis.errors import Unavailable
from shop_chassis.faults import Faults
from shop_chassis.migrations import MigrationFailed, migrate

# Neither can be run twice, and the first is slow enough for the replicas to overlap.
FIRST = "CREATE TABLE shelves (name text); SELECT pg_sleep(0.3)"
SECOND = "INSERT INTO shelves VALUES ('rice')"


@pytest.fixture
async def admin(stores):
    """A connection whose tables go to an empty schema of its own."""
    connection = await asyncpg.connect(stores.database_url("postgres"))
    schema = f"scratch_{uuid.uuid4().hex}"
    await connection.execute(f"CREATE SCHEMA {schema}; SET search_path = {schema}")
    yield connection
    await connection.execute(f"DROP SCHEMA {schema} CASCADE")
    await connection.close()


@pytest.fixture
async def start_replica(stores, admin, tmp_path):
    schema = await admin.fetchval("SELECT current_schema()")

    async def start(*scripts):
        for number, script in enumerate(scripts, 1):
            (tmp_path / f"{number:04}.sql").write_text(script)
        database = Database(schema, stores.database_url("postgres"), None, 1, Faults("a", "a-1"))
        await database.open()
        try:
            await migrate(database, [tmp_path])
        finally:
            database.close()

    return start


async def everything(admin):
    columns = """SELECT table_name, column_name FROM information_schema.columns
                 WHERE table_schema = current_schema() ORDER BY 1, 2"""
    queries = columns, "TABLE shelves", "TABLE migrations"
    return [[tuple(row) for row in await admin.fetch(sql)] for sql in queries]


async def test_replicas_that_start_together_apply_each_migration_once(start_replica, admin):
    await asyncio.gather(*(start_replica(FIRST, SECOND) for _ in range(6)))
    _, shelves, applied = await everything(admin)
    assert shelves == [("rice",)]
    assert len(applied) == 2


async def test_a_failed_migration_changes_nothing_and_can_be_mended(start_replica, admin):
    await start_replica(FIRST)
    before = await everything(admin)
    with pytest.raises(MigrationFailed, match=r"0003\.sql: division by zero"):
        await start_replica(FIRST, SECOND, "ALTER TABLE shelves ADD aisle int; SELECT 1 / 0")
    assert await everything(admin) == before

    await start_replica(FIRST, SECOND, "ALTER TABLE shelves ADD aisle int")
    assert (await everything(admin))[1] == [("rice", None)]


async def test_a_migration_that_loses_its_connection_changes_nothing(start_replica, admin):
    await start_replica(FIRST)
    before = await everything(admin)
    with pytest.raises(Unavailable):
        await start_replica(FIRST, SECOND, "SELECT pg_terminate_backend(pg_backend_pid())")
    assert await everything(admin) == before


async def test_a_migration_gives_way_to_a_long_reader(start_replica, admin):
    scripts = "CREATE TABLE shelves (name text)", "ALTER TABLE shelves ADD aisle int"
    await start_replica(scripts[0])
    async with admin.transaction():
        await admin.fetch("TABLE shelves")
        with pytest.raises(Unavailable, match="lock timeout"):
            await start_replica(*scripts)
    await start_replica(*scripts)
    assert await admin.fetch("SELECT aisle FROM shelves") == []
