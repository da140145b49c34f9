"""Give each service a Postgres role that can reach its own schema and no other.

The audit's role can read every schema, and write to none. The subscribers are declared in the same
commit, so no producer can sign in, let alone publish, before it knows whom to keep events for.
"""

import asyncio
import sys

import asyncpg

from shop_chassis.settings import Settings
from shop_ops import topology
from shop_ops.bootstrap.keys import ORIGINALS
from shop_ops.bootstrap.subscribers import declare
from shop_ops.contracts.files import subscriptions
from shop_ops.errors import ShopError


async def create_roles(settings: Settings) -> None:
    def password(name: str) -> str:
        return (settings.secrets / ORIGINALS / name).read_text()

    admin = None if "@" in settings.database_url else "postgres"
    connection = await asyncpg.connect(
        settings.database_url, user=admin, password=admin and password("postgres_password")
    )

    async def run(template: str, *names: str) -> None:
        """DDL takes no parameters, so Postgres itself quotes them: %I a name, %L a text."""
        quoted = "SELECT format($1, VARIADIC $2::text[])"
        await connection.execute(await connection.fetchval(quoted, template, names))

    async def role(name: str, secret: str) -> None:
        if not await connection.fetchval("SELECT 1 FROM pg_roles WHERE rolname = $1", name):
            await run("CREATE ROLE %I LOGIN", name)
        await run("ALTER ROLE %I PASSWORD %L", name, password(secret))

    async def create_all() -> None:
        await connection.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm SCHEMA public")
        for part in topology.parts().values():
            if part.has_schema:
                await role(part.name, f"{part.name}.database_password")
                await run("CREATE SCHEMA IF NOT EXISTS %1$I AUTHORIZATION %1$I", part.name)
        await role("audit", "audit_password")
        await connection.execute("GRANT pg_read_all_data TO audit")
        await declare(connection, subscriptions())

    while True:
        try:
            async with connection.transaction():
                await create_all()
            break
        except asyncpg.LockNotAvailableError:  # a migration gives way to a long reader
            print("Waiting for a table that is in use, perhaps by a backup.", flush=True)
            await asyncio.sleep(1)
    await connection.close()


if __name__ == "__main__":
    try:
        asyncio.run(create_roles(Settings()))
    except ShopError as error:
        sys.exit(str(error))
