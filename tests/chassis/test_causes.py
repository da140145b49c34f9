"""An error names its cause, and no secret."""

import asyncio

import pytest

from shop_chassis.batching import Coalescer
from shop_chassis.calls.http import HttpClient
from shop_chassis.calls.redis import pipelined
from shop_chassis.errors import ConstraintViolated, Unavailable
from shop_chassis.redis_client import open_redis
from tests.clients import free_ports


async def test_a_violated_constraint_is_a_named_bug_of_its_own_caller(scratch_database):
    database = await scratch_database()
    await database.write("create", "CREATE TABLE t (n int CONSTRAINT positive CHECK (n > 0))")

    async def insert(numbers):
        sql = "INSERT INTO t SELECT unnest($1::int[]) RETURNING n"
        return [row["n"] for row in await database.write("t.insert", sql, numbers)]

    batcher = Coalescer("postgres", insert)
    first, bad, last = await asyncio.gather(*map(batcher, (1, -4242, 3)), return_exceptions=True)
    assert (first, type(bad), last) == (1, ConstraintViolated, 3)
    assert "t.insert" in str(bad)
    assert '"positive"' in str(bad)
    assert "4242" not in str(bad)


async def test_redis_s_error_is_given_without_the_command(stores, dependency):
    redis = open_redis(stores.redis_url(), None, timeout=5)
    with pytest.raises(Unavailable, match="not an integer") as failure:
        await pipelined(dependency(), redis)(("EXPIRE", "session:token", "soon"))
    await redis.aclose()
    assert "token" not in failure.value.reason


async def test_a_refused_connection_is_named_with_its_address(dependency):
    (port,) = free_ports(1)
    redis = open_redis(f"redis://127.0.0.1:{port}", "hunter2", timeout=5)
    http = HttpClient(dependency(), f"http://127.0.0.1:{port}", "hunter2")
    for call in pipelined(dependency(), redis)(("PING",)), http.post("/", {}, key=None):
        with pytest.raises(Unavailable, match=f"127.0.0.1:{port}") as failure:
            await call
        assert "hunter2" not in failure.value.reason
    await http.close()
