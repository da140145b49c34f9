"""A service reaches its own schema and no other. The audit reads all, and writes to none."""

import asyncpg
import pytest

from shop_ops import topology

OWNERS = [part.name for part in topology.parts().values() if part.has_schema]


async def ask(stack, role, sql):
    connection = await asyncpg.connect(stack.database_url(role))
    try:
        return await connection.fetch(sql)
    finally:
        await connection.close()


@pytest.mark.parametrize("role", OWNERS)
async def test_a_role_reads_its_own_schema_and_no_other(stack, role):
    connection = await asyncpg.connect(stack.database_url(role))
    assert await connection.fetch(f'SELECT * FROM "{role}".migrations')
    for other in set(OWNERS) - {role}:
        with pytest.raises(asyncpg.InsufficientPrivilegeError):
            await connection.fetch(f'SELECT * FROM "{other}".migrations')
    await connection.close()


@pytest.mark.parametrize(
    "sql", ["CREATE TABLE public.mine ()", "CREATE SCHEMA mine", 'SET ROLE "order"']
)
async def test_a_role_has_nothing_outside_its_schema(stack, sql):
    with pytest.raises(asyncpg.InsufficientPrivilegeError):
        await ask(stack, "review", sql)


async def test_the_audit_reads_every_schema(stack):
    every = " UNION ALL ".join(f'(SELECT 1 FROM "{name}".migrations LIMIT 1)' for name in OWNERS)
    assert len(await ask(stack, "audit", every)) == len(OWNERS)


@pytest.mark.parametrize(
    "sql",
    [
        """INSERT INTO "order".migrations (name) VALUES ('x')""",
        'UPDATE "order".migrations SET name = name',
        'DELETE FROM "order".migrations WHERE false',
        'CREATE TABLE "order".mine ()',
    ],
)
async def test_the_audit_cannot_write(stack, sql):
    with pytest.raises(asyncpg.InsufficientPrivilegeError):
        await ask(stack, "audit", sql)
