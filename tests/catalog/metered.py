from contextlib import asynccontextmanager


class Metered:
    """Stands in for the `Database`, on one transaction, whose reads Postgres counts."""

    def __init__(self, connection):
        self._connection = connection

    async def read(self, _name, sql, *args):
        return await self._connection.fetch(sql, *args)

    write = read

    @asynccontextmanager
    async def transaction(self, _name):
        yield self._connection

    async def entries_read(self):
        return await self._connection.fetchval(
            """SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
               WHERE relnamespace = current_schema()::regnamespace"""
        )
