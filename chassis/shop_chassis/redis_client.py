"""Connections to Redis that time out, send each command once, and fail as `Unavailable`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError

from shop_chassis.errors import Unavailable

_QUOTED_COMMAND = re.compile(r"Command # .* of pipeline caused error: ", re.DOTALL)


def open_redis(url: str, password: str | None, *, timeout: float) -> Redis:
    return Redis.from_url(
        url,
        password=password,
        protocol=2,  # the shape of stream replies depends on it
        retry=Retry(NoBackoff(), 0),
        socket_timeout=timeout,
        socket_connect_timeout=min(timeout, 1),
        max_connections=1000,  # bulkheads set the real limit
    )


@contextmanager
def redis_errors() -> Iterator[None]:
    try:
        yield
    except (RedisError, OSError) as error:
        # A pipeline's error quotes the command, which may hold a session's token.
        reason = _QUOTED_COMMAND.sub("", str(error))
        raise Unavailable("redis", f"{type(error).__name__}: {reason}") from None
