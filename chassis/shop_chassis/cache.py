"""A read-through cache in the process's own memory, which doubles as the fallback.

- Single flight: however many requests miss a key at once, it is loaded once.
- Jittered TTL: keys that were loaded together do not expire together.
- Last known good: an expired value is kept, and served as `degraded` while its source is down.

Only for data that is the same for everyone. `load` receives the keys and nothing else, so it
has no customer whose data it could mix in.
"""

import asyncio
import random
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass
from time import monotonic
from typing import Generic, TypeVar

from shop_chassis import deadline
from shop_chassis.bucket import Clock
from shop_chassis.calls.dependency import Dependency
from shop_chassis.errors import Refused, Unavailable
from shop_chassis.tasks import spawn
from shop_chassis.telemetry import metrics

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


@dataclass(slots=True)
class Cached(Generic[V]):
    value: V | None  # None when the source has none, or is down and was never heard from
    degraded: bool
    fresh_until: float = 0


class Cache(Generic[K, V]):
    def __init__(
        self,
        name: str,
        source: Dependency,
        load: Callable[[list[K]], Awaitable[Sequence[V | None]]],
        *,
        weight: int = 1,  # how many of the policy's `entries` one value counts as
        clock: Clock = monotonic,
    ) -> None:
        self._source = source
        self._load = load
        self._weight = weight
        self._clock = clock
        self._entries: OrderedDict[K, Cached[V]] = OrderedDict()
        self._flights: dict[K, asyncio.Task[dict[K, Cached[V]] | Exception]] = {}
        self._misses = metrics.cache_misses.labels(source.caller, name)

    def fresh(self, keys: Sequence[K]) -> list[Cached[V]] | None:
        """The values, if none has to be waited for. That spares a fan-out its tasks."""
        now, entries = self._clock(), self._entries
        found = [entry for key in keys if (entry := entries.get(key)) and entry.fresh_until > now]
        return found if len(found) == len(keys) else None

    async def get(self, key: K) -> Cached[V]:
        return (await self.many((key,)))[0]

    async def many(self, keys: Sequence[K]) -> list[Cached[V]]:
        now, entries = self._clock(), self._entries
        found = {k: entry for k in keys if (entry := entries.get(k)) and entry.fresh_until > now}
        if missing := [key for key in dict.fromkeys(keys) if key not in found]:
            self._misses.inc(len(missing))
            found |= await self._fetch(missing)
        return [found[key] for key in keys]

    def forget(self, key: K) -> None:
        """Expire a key that this process has just changed. It remains the last known value."""
        self._flights.pop(key, None)
        if entry := self._entries.get(key):
            entry.fresh_until = 0

    async def _fetch(self, keys: list[K]) -> dict[K, Cached[V]]:
        share = self._source.control.policy.cache.single_flight
        if unasked := [key for key in keys if not share or key not in self._flights]:
            self._flights |= dict.fromkeys(unasked, spawn(self._fly(unasked)))
        flights = {self._flights[key] for key in keys}
        await asyncio.wait(flights, timeout=min(max(deadline.remaining(), 0), 3600))

        loaded: dict[K, Cached[V]] = {}
        failure = Unavailable(self._source.callee, deadline.EXPIRED, final=True)
        for outcome in (flight.result() for flight in flights if flight.done()):
            if isinstance(outcome, Unavailable):
                failure = outcome
            elif isinstance(outcome, Exception):
                raise outcome
            else:
                loaded |= outcome
        if lacking := [key for key in keys if key not in loaded]:
            self._source.fall_back(failure)
            for key in lacking:
                last = self._entries.get(key)
                loaded[key] = Cached(last.value if last else None, degraded=True)
        return loaded

    async def _fly(self, keys: list[K]) -> dict[K, Cached[V]] | Exception:
        deadline.detach()  # others are waiting too; the call has a timeout of its own
        rules, asked_at = self._source.control.policy.cache, self._clock()
        try:
            values = await self._load(keys)
        except (Unavailable, Refused) as error:
            return error
        finally:
            me = asyncio.current_task()
            mine = {key for key in keys if self._flights.get(key) is me}
            for key in mine:
                del self._flights[key]
        fresh_until = asked_at + rules.ttl * random.uniform(0.7, 1)
        loaded = {k: Cached(v, False, fresh_until) for k, v in zip(keys, values, strict=True)}
        for key in mine if rules.single_flight else keys:
            self._entries[key] = loaded[key]
            self._entries.move_to_end(key)
        while len(self._entries) * self._weight > max(rules.entries, self._weight):
            self._entries.popitem(last=False)
        return loaded
