"""Run a load, and measure it along with the CPU, SQL and memory of the processes that serve it."""

import asyncio
import sys
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic

import psutil

from shop_lab.traffic.pacing import closed_loop
from shop_lab.traffic.samples import Action, Recorder
from shop_lab.traffic.scraping import scrape, total
from shop_ops.runtime.local.processes import family

WARM_UP = 2  # seconds


@dataclass
class Result:
    rate: float  # good answers a second
    p50_ms: float
    p99_ms: float
    cpu_ms: float  # of the servers, for each good answer
    errors: int
    cpu_ms_by_part: dict[str, float]
    sql: float  # statements or transactions, for each good answer
    sql_ms: float  # for which a Postgres connection was held or waited for
    megabytes: float  # of the servers, as the load ended
    more: dict[str, float] = field(default_factory=dict)


class Meter:
    def __init__(self, servers: Mapping[str, list[int]], probes: Sequence[str] = ()) -> None:
        """`servers` gives the ids of each part's processes. Their children count too."""
        self._probes = probes
        self._servers = servers

    async def capacity(self, action: Action, connections: int, seconds: float) -> Result:
        await closed_loop(action, Recorder(), connections, WARM_UP)
        return await self.measure(lambda into: closed_loop(action, into, connections, seconds))

    async def measure(self, load: Callable[[Recorder], Awaitable[None]]) -> Result:
        recorder = Recorder()
        sql_before, before, began = await self._sql(), self._cpu_seconds(), monotonic()
        await load(recorder)
        seconds, after, sql_after = monotonic() - began, self._cpu_seconds(), await self._sql()
        megabytes = await asyncio.to_thread(self.megabytes)
        summary, good = recorder.summary(), sum(sample.good for sample in recorder.samples)
        divisor = max(good, 1)
        each = {part: 1000 * (after[part] - before[part]) / divisor for part in after}
        return Result(
            round(good / seconds, 1),
            summary.p50_ms,
            summary.p99_ms,
            round(sum(each.values()), 3),
            summary.count - good,
            {part: round(each[part], 3) for part in sorted(each, key=lambda part: -each[part])},
            round((sql_after[0] - sql_before[0]) / divisor, 3),
            round((sql_after[1] - sql_before[1]) / divisor * 1000, 3),
            megabytes,
        )

    def megabytes(self) -> float:
        """Proportional set size, which counts a shared page once.

        Only Linux has it. macOS gives the resident size, and nothing more without root.
        """
        size = 0
        for _, process in self._processes():
            with suppress(psutil.NoSuchProcess):
                if sys.platform == "linux":
                    size += process.memory_full_info().pss
                else:
                    size += process.memory_info().rss
        return round(size / 2**20)

    async def _sql(self) -> tuple[float, float]:
        rows = [row for url in self._probes for row in await scrape(url)]
        sql = {"callee": "postgres"}
        return total(rows, "shop_calls_total", sql), total(rows, "shop_call_seconds_sum", sql)

    def _cpu_seconds(self) -> dict[str, float]:
        spent: defaultdict[str, float] = defaultdict(float)
        for part, process in self._processes():
            with suppress(psutil.NoSuchProcess):
                spent[part] += sum(process.cpu_times()[:4])
        return spent

    def _processes(self) -> Iterator[tuple[str, psutil.Process]]:
        for part, pids in self._servers.items():
            for pid in pids:
                yield from ((part, each) for each in family(psutil.Process(pid)))
