"""Sample a drill's server-side measures while it runs: metrics, SQL results and restarts."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from time import monotonic

import asyncpg

from shop_lab.drills.measures import Measure, Points
from shop_lab.traffic.scraping import scrape, total
from shop_ops import topology
from shop_ops.errors import ShopError
from shop_ops.runtime import Instance
from shop_ops.stack import Stack

EVERY = 0.5  # seconds


class Sampler:
    def __init__(self, stack: Stack, measures: Mapping[str, Measure]) -> None:
        self._stack = stack
        self._measures = {
            n: m for n, m in measures.items() if m.metric or m.sql or m.of == "restarts"
        }
        self._pids: dict[str, int] = {}
        self._restarts = 0
        # By measure, then by process, so that a counter's total outlives a restart.
        self._counts: defaultdict[str, dict[int | None, float]] = defaultdict(dict)
        self._readings: dict[str, Points] = {name: [] for name in self._measures}

    async def open(self) -> None:
        """Take the first readings."""
        url = self._stack.database_url("audit")
        self._postgres = await asyncpg.create_pool(url, min_size=0, max_size=1, timeout=2)
        await self.read()

    async def close(self) -> None:
        """Take the last readings."""
        await self.read()
        self._postgres.terminate()

    def since(self, began: float) -> dict[str, Points]:
        return {n: [(max(0, at - began), v) for at, v in p] for n, p in self._readings.items()}

    async def run(self) -> None:
        while self._measures:
            await asyncio.sleep(EVERY)
            await self.read()

    async def read(self) -> None:
        instances = await asyncio.to_thread(self._stack.runtime.instances)
        programs = [each for each in instances if topology.parts()[each.part].is_python]
        for each in programs:
            if each.pid:
                self._restarts += self._pids.setdefault(each.name, each.pid) != each.pid
                self._pids[each.name] = each.pid
        for name, measure in self._measures.items():
            at = monotonic()
            if measure.metric:
                value = await self._metric(name, measure, programs)
            else:
                value = await self._query(measure.sql) if measure.sql else self._restarts
            if value is not None:
                self._readings[name].append((at, value))

    async def _metric(self, name: str, measure: Measure, programs: list[Instance]) -> float | None:
        labels, counts = measure.labels, self._counts[name]
        owner = labels.get("service") or labels.get("caller")
        asked = [each for each in programs if each.process == "running" and each.pid]
        asked = [each for each in asked if owner in (None, each.part)]
        if not measure.accumulates:
            counts.clear()

        async def read(instance: Instance) -> None:
            with suppress(ShopError):  # a process that does not answer keeps its last count
                rows = await scrape(instance.probe_url or "", timeout=2)
                counts[instance.pid] = total(rows, measure.metric or "", labels)

        await asyncio.gather(*map(read, asked))
        return sum(counts.values()) if counts else None

    async def _query(self, sql: str) -> float | None:
        """No reading while Postgres is down, which the drill may have caused."""
        try:
            return float(await self._postgres.fetchval(sql, timeout=5) or 0)
        except (asyncpg.SyntaxOrAccessError, asyncpg.DataError, TypeError, ValueError) as error:
            raise ShopError(f"A measure's SQL gives no number: {error}\n{sql}") from None
        except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError):
            return None
