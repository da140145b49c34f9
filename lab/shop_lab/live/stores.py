"""What the live view reads from Redis and Postgres. While one is down, its last values are kept."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

import orjson
from redis import exceptions
from redis.asyncio import Redis

from shop_chassis.control import DRAINED, FAULT, POLICY, REGISTRY, SWITCHES, Registration
from shop_chassis.faults import Fault
from shop_lab.live.probe import GIVE_UP_AFTER, Probe, require_listening
from shop_ops import dead_letters, policies

DEAD_LETTERS_SHOWN = 20


class ControlPlaneReader:
    def __init__(
        self, url: str, redis: Redis, on_registry: Callable[[list[Registration]], None]
    ) -> None:
        self.probe = Probe(self._read)
        self.has_been_read = False
        self.policy_name = "default"
        self.policy = policies.default()
        self.drained: list[str] = []
        self._built_in = {name: policies.named(name) for name in ("default", "naive")}
        self._faults: list[Fault] = []
        self._require_listening = partial(require_listening, url, 6379)
        self._redis = redis
        self._on_registry = on_registry
        self._switches: dict[bytes, bytes] = {}

    @property
    def faults(self) -> list[Fault]:
        return [fault for fault in self._faults if not fault.expired()]

    async def _read(self) -> bool:
        if self.probe.state != "ready":
            await self._require_listening()
        try:
            pipeline = self._redis.pipeline(transaction=False)
            pipeline.hvals(REGISTRY)
            pipeline.hgetall(SWITCHES)
            registry, switches = await pipeline.execute()
            self._on_registry([Registration(**orjson.loads(each)) for each in registry])
            if switches != self._switches:
                self._read_switches(switches)
        except exceptions.TimeoutError:
            raise TimeoutError from None
        except (exceptions.RedisError, ValueError, TypeError):
            await self._require_listening()
            return False
        self.has_been_read = True
        return True

    def _read_switches(self, switches: dict[bytes, bytes]) -> None:
        stored = switches.get(POLICY)
        self.policy = orjson.loads(stored) if stored else self._built_in["default"]
        known = (name for name, document in self._built_in.items() if document == self.policy)
        self.policy_name = next(known, "custom")
        fields = sorted(switches)
        self._faults = [
            Fault.model_validate_json(switches[f]) for f in fields if f.startswith(FAULT)
        ]
        self.drained = [f.removeprefix(DRAINED).decode() for f in fields if f.startswith(DRAINED)]
        self._switches = switches


class DeadLetterReader:
    """Reading the dead letters doubles as the probe of Postgres."""

    def __init__(self, database_url: str) -> None:
        self.probe = Probe(self._read)
        self.newest: list[dead_letters.DeadLetter] = []
        self.count = 0
        self._url = database_url
        self._require_listening = partial(require_listening, database_url, 5432)
        self._open = AsyncExitStack()
        self._connection: Any = None

    async def _read(self) -> bool:
        try:
            if self._connection is None:
                await self._require_listening()
                opening = dead_letters.connected(self._url, GIVE_UP_AFTER)
                self._connection = await self._open.enter_async_context(opening)
            among = await dead_letters.consumers(self._connection)
            self.count = await dead_letters.count(self._connection, among)
            shown = among if self.count else []
            self.newest = await dead_letters.find(self._connection, shown, DEAD_LETTERS_SHOWN)
        except BaseException as error:
            self._connection = None
            await self._open.aclose()
            if isinstance(error, TimeoutError) or not isinstance(error, dead_letters.UNREADABLE):
                raise
            await self._require_listening()
            return False  # it is listening, but is starting up or lacks the audit role
        return True
