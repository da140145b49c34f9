"""Redis commands made while serving a request: protected like any call, and pipelined."""

import asyncio
from collections.abc import Sequence
from typing import Any

from redis.asyncio import Redis

from shop_chassis.calls.dependency import TIMED_OUT, Batched, Dependency, Try
from shop_chassis.errors import Unavailable
from shop_chassis.redis_client import redis_errors

Command = tuple[str | bytes | int, ...]
Commands = Batched[Command, Any]


def pipelined(dependency: Dependency, redis: Redis) -> Commands:
    """Use as `await commands(("GET", key))`. Commands may be retried, so keep them idempotent."""

    def prepare(commands: list[Command]) -> Try[Sequence[Any]]:
        async def send(timeout: float) -> Sequence[Any]:
            pipeline = redis.pipeline(transaction=False)
            for command in commands:
                pipeline.execute_command(*command)
            try:
                async with asyncio.timeout(timeout):
                    if fault := dependency.control.faults.on_call("redis"):
                        await fault.apply()
                    with redis_errors():
                        replies: list[Any] = await pipeline.execute()
            except TimeoutError:
                raise Unavailable("redis", TIMED_OUT) from None
            if fault and fault.drop_reply:
                raise Unavailable("redis", "injected fault")
            return replies

        return send

    return Batched(dependency, "redis.pipeline", prepare, idempotent=True)
