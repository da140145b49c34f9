"""Make a real dead letter: review's table refuses one product, until the block ends."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import asyncpg

MARKUP = "<img src=x onerror=alert(1)>"  # the constraint's name, and so part of the error


def sql(stack, statement):
    async def run():
        connection = await asyncpg.connect(stack.database_url("postgres"))
        try:
            return await connection.fetchval(statement)
        finally:
            await connection.close()

    with ThreadPoolExecutor() as thread:  # Playwright may hold this thread's loop
        return thread.submit(asyncio.run, run()).result()


@contextmanager
def refusing(stack, sku):
    table = "ALTER TABLE review.purchases"
    sql(stack, f"""{table} ADD CONSTRAINT "{MARKUP}" CHECK (sku <> '{sku}') NOT VALID""")
    try:
        yield
    finally:
        sql(stack, f'{table} DROP CONSTRAINT "{MARKUP}"')


def purchases(stack, sku):
    return sql(stack, f"SELECT count(*) FROM review.purchases WHERE sku = '{sku}'")
