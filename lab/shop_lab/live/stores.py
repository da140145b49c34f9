"""What the lab reads from Redis and Postgres. While one is away, the last reading stands."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import Any

import orjson
from redis import exceptions
from redis.asyncio import Redis

from shop_chassis.control import DRAINED, FAULT, POLICY, REGISTRY, SWITCHES, Registration
from shop_chassis.faults import Fault
from shop_lab.live.probe import GIVE_UP_AFTER, Line, Probe
from shop_ops import dead_letters, policies

LETTERS_SHOWN = 20


class ControlPlane:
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
        self._line = Line(url, 6379)
        self._redis = redis
        self._on_registry = on_registry
        self._switches: dict[bytes, bytes] = {}

    @property
    def faults(self) -> list[Fault]:
        return [fault for fault in self._faults if not fault.expired()]

    async def _read(self) -> bool:
        if self.probe.state != "ready":
            await self._line.knock()
        try:
            ask = self._redis.pipeline(transaction=False)
            ask.hvals(REGISTRY)
            ask.hgetall(SWITCHES)
            registry, switches = await ask.execute()
            self._on_registry([Registration(**orjson.loads(each)) for each in registry])
            if switches != self._switches:
                self._read_switches(switches)
        except exceptions.TimeoutError:
            raise TimeoutError from None
        except (exceptions.RedisError, ValueError, TypeError):
            await self._line.knock()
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


class Tables:
    """Reading the dead letters is also how the lab learns that Postgres answers."""

    def __init__(self, database_url: str) -> None:
        self.probe = Probe(self._read)
        self.letters: list[dead_letters.Letter] = []
        self.letter_count = 0
        self._url = database_url
        self._line = Line(database_url, 5432)
        self._open = AsyncExitStack()
        self._connection: Any = None

    async def _read(self) -> bool:
        try:
            if self._connection is None:
                await self._line.knock()
                opening = dead_letters.connected(self._url, GIVE_UP_AFTER)
                self._connection = await self._open.enter_async_context(opening)
            among = await dead_letters.consumers(self._connection)
            self.letter_count = await dead_letters.count(self._connection, among)
            shown = among if self.letter_count else []
            self.letters = await dead_letters.find(self._connection, shown, LETTERS_SHOWN)
        except BaseException as error:
            self._connection = None
            await self._open.aclose()
            if isinstance(error, TimeoutError) or not isinstance(error, dead_letters.UNREADABLE):
                raise
            await self._line.knock()
            return False  # it is there, but starting up, or without our role yet
        return True
