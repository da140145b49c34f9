"""A throwaway stack's data: run a drill's SQL on it, wait for work in flight, and restore it."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from time import monotonic
from typing import Any

import asyncpg

from shop_chassis.events.stream import stream_key
from shop_chassis.redis_client import open_redis
from shop_lab.postgres import connected
from shop_ops import topology
from shop_ops.audit import in_flight
from shop_ops.errors import ShopError
from shop_ops.stack import Stack

SETTLE_WITHIN = 90  # seconds

_TABLES = """
    SELECT format('%I.%I', table_schema, table_name) AS live,
           format('saved.%I', table_schema || '.' || table_name) AS saved,
           string_agg(quote_ident(column_name), ', ') AS columns
    FROM information_schema.columns JOIN information_schema.tables USING (table_schema, table_name)
    WHERE table_schema = ANY($1) AND table_type = 'BASE TABLE' AND is_generated = 'NEVER'
      AND table_name <> 'changes'
    GROUP BY table_schema, table_name"""
# TRUNCATE also forgets a table's statistics, so that queries are planned as in a new shop.
_RESTORE = """
    DO $$ BEGIN
        IF EXISTS (SELECT FROM {saved}) THEN
            DELETE FROM {live};
            INSERT INTO {live} ({columns}) OVERRIDING SYSTEM VALUE
            SELECT {columns} FROM {saved} ON CONFLICT DO NOTHING;
        ELSIF pg_relation_size('{live}') > 0 THEN
            TRUNCATE {live} CASCADE;
        END IF;
    END $$"""


async def execute(stack: Stack, scripts: Sequence[str], guests: Sequence[str] = ()) -> None:
    """A script finds the shoppers' ids in `current_setting('drill.guests')::uuid[]`."""
    for script in scripts:
        try:
            async with connected(stack, "postgres") as connection:
                ids = "{" + ",".join(guests) + "}"
                await connection.execute("SELECT set_config('drill.guests', $1, false)", ids)
                await connection.execute(script)
        except (OSError, asyncpg.PostgresError) as error:
            raise ShopError(f"The drill's SQL failed: {error}\n{script.strip()}") from None


async def save(stack: Stack) -> str:
    """Copy every table. Returns the script that restores them, in one transaction."""
    await settle(stack)
    schemas = [part.name for part in topology.parts().values() if part.has_schema]
    saving, restoring = ["CREATE SCHEMA saved"], ["SET session_replication_role = replica"]
    async with connected(stack, "postgres") as connection:
        for live, saved, columns in await connection.fetch(_TABLES, schemas):
            saving.append(f"CREATE TABLE {saved} AS SELECT {columns} FROM {live}")
            restoring.append(_RESTORE.format(live=live, saved=saved, columns=columns))
        # Triggers are off during a restore, so it has to invalidate the caches itself.
        restoring += [f"""INSERT INTO "{schema}".changes VALUES ('{{*}}')""" for schema in schemas]
        async with connection.transaction(isolation="repeatable_read"):
            await connection.execute(";".join(saving))
    return ";".join(restoring)


async def restore(stack: Stack, script: str) -> None:
    async with connected(stack, "postgres") as connection:
        while True:
            with suppress(asyncpg.DeadlockDetectedError):  # such as with the live view's audit
                await connection.execute(script)
                return


async def settle(stack: Stack) -> None:
    """Wait until every order is decided, and every event that was published is handled."""
    give_up_at = monotonic() + SETTLE_WITHIN
    async with (
        connected(stack, "postgres") as connection,
        open_redis(stack.redis_url(), None, timeout=5) as redis,
    ):
        while True:
            now = await connection.fetchval("SELECT now()")
            left = await in_flight.orders(connection, now)
            left = left or await in_flight.events(connection, now)
            groups: Any = [] if left else await redis.xinfo_groups(stream_key("order"))
            if not (left or any(group["lag"] or group["pending"] for group in groups)):
                return
            if monotonic() > give_up_at:
                raise ShopError(f"After {SETTLE_WITHIN} s, {left or 'events are still unread'}.")
            await asyncio.sleep(0.2)
