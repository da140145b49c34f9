"""Time a stretch of load, and charge it the CPU and memory of the processes that served it."""

import asyncio
import sys
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic

import psutil

from shop_lab.traffic.client import Client, Reply
from shop_lab.traffic.pacing import Action, flat_out
from shop_lab.traffic.samples import Figures, Recorder
from shop_ops.runtime.local.processes import family

WARM_UP = 2  # seconds
WRONG = -1  # the status recorded for an answer that is degraded or not the right one

# Makes one request, and says whether the answer was the right one.
Ask = Callable[[], Awaitable[bool]]


@dataclass
class Result:
    rate: float  # right answers a second
    p50_ms: float
    p99_ms: float
    cpu_ms: float  # of the servers, for each right answer
    errors: int
    cpu_ms_by_part: dict[str, float]
    sql: float  # statements or transactions, for each right answer
    sql_ms: float  # for which a Postgres connection was held or waited for
    megabytes: float  # of the servers, as the load ended
    more: dict[str, float] = field(default_factory=dict)


class Meter:
    def __init__(self, servers: Mapping[str, list[int]], probes: Sequence[str] = ()) -> None:
        """`servers` gives the ids of each part's processes. Their children count too."""
        self._probes = probes
        self._servers = servers

    async def capacity(self, ask: Ask, connections: int, seconds: float) -> Result:
        await flat_out(connections, WARM_UP, lambda _: _awaited(ask))
        return await self.measure(ask, lambda action: flat_out(connections, seconds, action))

    async def measure(self, ask: Ask, offer: Callable[[Action], Awaitable[None]]) -> Result:
        recorder = Recorder()

        async def action(due: float) -> None:
            recorder.add("", due, Reply(200 if await ask() else WRONG))

        sql_before, before, began = await self._sql(), self._cpu_seconds(), monotonic()
        await offer(action)
        seconds, after, sql_after = monotonic() - began, self._cpu_seconds(), await self._sql()
        megabytes = await asyncio.to_thread(self.megabytes)
        figures = Figures.of(recorder.samples)
        right = max(figures.answered, 1)
        each = {part: 1000 * (after[part] - before[part]) / right for part in after}
        return Result(
            round(figures.answered / seconds, 1),
            figures.p50_ms,
            figures.p99_ms,
            round(sum(each.values()), 3),
            figures.count - figures.answered,
            {part: round(each[part], 3) for part in sorted(each, key=lambda part: -each[part])},
            round((sql_after[0] - sql_before[0]) / right, 3),
            round((sql_after[1] - sql_before[1]) / right * 1000, 3),
            megabytes,
        )

    def megabytes(self) -> float:
        """Proportional set size, which counts a shared page once.

        Only Linux has it. macOS gives the resident size, and nothing more without root.
        """
        total = 0
        for _, process in self._processes():
            with suppress(psutil.NoSuchProcess):
                if sys.platform == "linux":
                    total += process.memory_full_info().pss
                else:
                    total += process.memory_info().rss
        return round(total / 2**20)

    async def _sql(self) -> tuple[float, float]:
        totals: defaultdict[str, float] = defaultdict(float)
        for client in map(Client, self._probes):
            for name, labels, value in (await client.send("GET", "/metrics.json")).json():
                if labels.get("callee") == "postgres":
                    totals[name] += value
            client.close()
        return totals["shop_calls_total"], totals["shop_call_seconds_sum"]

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


async def _awaited(ask: Ask) -> None:
    await ask()
