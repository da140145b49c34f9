"""A shop that starts empty must not go on scanning its tables once they have grown."""

import asyncio
from time import monotonic

import asyncpg
import pytest

from shop_chassis.database import STATEMENT_LIFETIME
from shop_lab.throwaway import throwaway_stack
from tests.clients import Staff

ROWS = 20_000
NEW_SKU = "'sku', 'COPY-' || n"
# Each table grows by copies of one of its rows, which differ in these columns.
TABLES = {
    '"order".orders': "'id', fresh, 'customer_id', fresh, 'placed_by', fresh",
    '"order".order_keys': "'placed_by', fresh",
    '"order".outbox': "'id', fresh, 'position', ARRAY[9e15::int8, n]",  # unacknowledged
    "inventory.reservations": "'order_id', fresh",
    "inventory.stock": NEW_SKU,
    "pricing.prices": NEW_SKU,
    "payment.payments": "'order_id', fresh",
    "provider.charges": "'id', -n, 'idempotency_key', n",
    "notification.inbox": "'event_id', fresh, 'created_at', now() + '1 h'",
    "notification.messages": "'id', fresh, 'customer_id', fresh",
    "catalog.products": f"'id', n + 1000000, {NEW_SKU}",
    "catalog.listings": "'id', n + 1000000, 'terms', 'copy'",
}
ROWS_READ = """
    SELECT seq_tup_read + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relid = t.relid)
    FROM pg_stat_user_tables t WHERE relid = $1::text::regclass"""


def shop_for(seconds, staff):
    """Each round has a new product, so that no cache answers in place of Postgres."""
    until, rounds = monotonic() + seconds, 0
    while monotonic() < until or rounds < 10:
        sku = staff.new_product()
        assert staff.get("/products", params={"q": sku}).json()["items"]
        staff.buy({sku: 1})
        assert staff.get("/orders").json()["items"]
        rounds += 1
    return rounds


@pytest.mark.long
async def test_no_request_scans_a_table_that_has_grown():
    with throwaway_stack() as stack:
        await asyncio.to_thread(stack.up, "local", port=0)
        connection = await asyncpg.connect(stack.database_url("postgres"))
        with Staff(stack) as staff:
            shop_for(0, staff)
            # The worst case: statistics that say the tables are tiny, and are never updated.
            for table in TABLES:
                await connection.execute(f"ALTER TABLE {table} SET (autovacuum_enabled = off)")
                await connection.execute(f"ANALYZE {table}")
            shop_for(3, staff)
            for table, changes in TABLES.items():
                await connection.execute(
                    f"""INSERT INTO {table} OVERRIDING SYSTEM VALUE SELECT copy.*
                        FROM (SELECT t FROM {table} t LIMIT 1) one,
                             (SELECT n, uuidv7() fresh FROM generate_series(1, {ROWS}) n) numbers,
                             jsonb_populate_record(one.t, jsonb_build_object({changes})) copy"""
                )
            # An idle connection takes 10 s to report what it has read.
            shop_for(STATEMENT_LIFETIME + 12, staff)

            before = {table: await connection.fetchval(ROWS_READ, table) for table in TABLES}
            rounds = shop_for(5, staff)
            read = {t: await connection.fetchval(ROWS_READ, t) - before[t] for t in TABLES}
        await connection.close()
    per_round = {table: int(rows / rounds) for table, rows in read.items()}
    print(f"\nrows read in each of {rounds} rounds: {per_round}")
    # One scan in each round would read ROWS. Less is read by search, which walks 2,000 index
    # entries, and by the outbox's pruning every 2 s, which needs statistics to choose its index.
    assert max(per_round.values()) < ROWS / 2, per_round
