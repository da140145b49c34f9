import asyncio
from time import monotonic

from shop_chassis import database as module


async def test_a_plan_made_for_a_small_table_is_replaced_when_the_table_has_grown(
    scratch_database, monkeypatch
):
    monkeypatch.setattr(module, "STATEMENT_LIFETIME", 1)
    database = await scratch_database()
    async with database.transaction("test", 30) as connection:

        async def lookup_scans():
            scans = "SELECT seq_scan FROM pg_stat_xact_user_tables WHERE relid = 'items'::regclass"
            before = await connection.fetchval(scans)
            await connection.fetch("SELECT name FROM items WHERE id = $1", 1)
            return await connection.fetchval(scans) > before

        await connection.execute("""CREATE TABLE items (id int PRIMARY KEY, name text);
                                    INSERT INTO items VALUES (1); ANALYZE items""")
        for _ in range(10):  # Postgres settles on a generic plan after five executions
            assert await lookup_scans(), "a table of one page is quickest to scan"

        await connection.execute("INSERT INTO items SELECT generate_series(2, 10000)")
        give_up_at = monotonic() + 5
        while await lookup_scans():
            assert monotonic() < give_up_at, "it still scans the table"
            await asyncio.sleep(0.05)
