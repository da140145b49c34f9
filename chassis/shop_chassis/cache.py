"""A read-through cache in the process's own memory, which doubles as the fallback.

- Single flight: however many requests miss a key at once, it is loaded once.
- Jittered TTL: keys that were loaded together do not expire together.
- Last known good: an expired value is kept, and served as `degraded` while its source is down.
- Cache invalidation: with a feed, only what has changed is loaded again. See `changes/`.

Only for data that is the same for everyone. `load` receives the keys and nothing else, so it
has no user whose data it could mix in.
"""

import asyncio
import math
import random
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass
from time import monotonic
from typing import Generic, TypeVar

from shop_chassis import deadline
from shop_chassis.bucket import Clock
from shop_chassis.calls.dependency import Dependency
from shop_chassis.changes.invalidation import InvalidationFeed
from shop_chassis.errors import Refused, Unavailable
from shop_chassis.tasks import spawn
from shop_chassis.telemetry import metrics

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

JITTER = 0.3


@dataclass(slots=True)
class Cached(Generic[V]):
    value: V | None  # None when the source has none, or is down and the key was never loaded
    degraded: bool
    fresh_until: float = 0
    loaded_at: float = -math.inf


class Cache(Generic[K, V]):
    def __init__(
        self,
        name: str,
        source: Dependency | InvalidationFeed,
        load: Callable[[list[K]], Awaitable[Sequence[V | None]]],
        *,
        subject: Callable[[K], str] = str,  # what the source's change log calls a key
        weigh: Callable[[V], int] = lambda _: 1,  # how many of the policy's `entries` it counts as
        clock: Clock = monotonic,
    ) -> None:
        self._feed = source if isinstance(source, InvalidationFeed) else None
        self._source = source.source if isinstance(source, InvalidationFeed) else source
        self._load = load
        self._subject = subject
        self._weigh = weigh
        self._weight = 0
        self._clock = clock
        self._entries: OrderedDict[K, Cached[V]] = OrderedDict()
        self._in_flight: dict[K, asyncio.Task[dict[K, Cached[V]] | Exception]] = {}
        self._misses = metrics.cache_misses.labels(self._source.caller, name)

    def fresh(self, keys: Sequence[K]) -> list[Cached[V]] | None:
        """The values if all are fresh, or else None. It lets a caller skip starting tasks."""
        now, found = self._poll_feed(), []
        for key in keys:
            if not (entry := self._usable(key, now)):
                return None
            found.append(entry)
        return found

    async def get(self, key: K) -> Cached[V]:
        return (await self.many((key,)))[0]

    async def many(self, keys: Sequence[K]) -> list[Cached[V]]:
        now = self._poll_feed()
        found = {key: entry for key in keys if (entry := self._usable(key, now))}
        if missing := [key for key in dict.fromkeys(keys) if key not in found]:
            self._misses.inc(len(missing))
            found |= await self._fetch(missing)
        return [found[key] for key in keys]

    def invalidate(self, key: K) -> None:
        """Invalidate a key that this process has just changed. It remains the last known value."""
        self._in_flight.pop(key, None)
        if entry := self._entries.get(key):
            entry.fresh_until, entry.loaded_at = 0, -math.inf

    def _poll_feed(self) -> float:
        now = self._clock()
        if self._feed:
            self._feed.poll(now)
        return now

    def _usable(self, key: K, now: float) -> Cached[V] | None:
        entry = self._entries.get(key)
        if entry and entry.fresh_until <= now and self._feed:
            rules = self._source.control.policy.cache
            if now < entry.loaded_at + rules.max_age:
                valid_at = self._feed.unchanged_until(self._subject(key), entry.loaded_at)
                entry.fresh_until = _expiry(valid_at, rules.ttl)
        return entry if entry and entry.fresh_until > now else None

    async def _fetch(self, keys: list[K]) -> dict[K, Cached[V]]:
        single_flight = self._source.control.policy.cache.single_flight
        if to_load := [key for key in keys if not single_flight or key not in self._in_flight]:
            self._in_flight |= dict.fromkeys(to_load, spawn(self._load_and_store(to_load)))
        loads = {self._in_flight[key] for key in keys}
        await asyncio.wait(loads, timeout=min(max(deadline.remaining(), 0), 3600))

        loaded: dict[K, Cached[V]] = {}
        failure = Unavailable(self._source.callee, deadline.EXPIRED, retryable=False)
        for outcome in (load.result() for load in loads if load.done()):
            if isinstance(outcome, Unavailable):
                failure = outcome
            elif isinstance(outcome, Exception):
                raise outcome
            else:
                loaded |= outcome
        if failed := [key for key in keys if key not in loaded]:
            self._source.fall_back(failure)
            for key in failed:
                last = self._entries.get(key)
                loaded[key] = Cached(last.value if last else None, degraded=True)
        return loaded

    async def _load_and_store(self, keys: list[K]) -> dict[K, Cached[V]] | Exception:
        deadline.detach()  # others are waiting too; the call has a timeout of its own
        rules, started_at = self._source.control.policy.cache, self._clock()
        try:
            values = await self._load(keys)
        except (Unavailable, Refused) as error:
            return error
        finally:
            me = asyncio.current_task()
            mine = {key for key in keys if self._in_flight.get(key) is me}
            for key in mine:
                del self._in_flight[key]
        until = _expiry(started_at, rules.ttl)
        loaded = {k: Cached(v, False, until, started_at) for k, v in zip(keys, values, strict=True)}
        for key in mine if rules.single_flight else keys:
            if replaced := self._entries.pop(key, None):
                self._weight -= self._weight_of(replaced)
            self._entries[key] = loaded[key]
            self._weight += self._weight_of(loaded[key])
        while self._weight > rules.entries and len(self._entries) > 1:
            self._weight -= self._weight_of(self._entries.popitem(last=False)[1])
        return loaded

    def _weight_of(self, entry: Cached[V]) -> int:
        return 1 if entry.value is None else self._weigh(entry.value)


def _expiry(valid_at: float, ttl: float) -> float:
    return valid_at + ttl * (1 - JITTER * random.random())
