"""Time a stretch of load, and charge it the CPU and memory of the processes that served it."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic

import psutil

from shop_lab.runtime.local.supervisor import family
from shop_lab.traffic.client import Reply
from shop_lab.traffic.pacing import Action, flat_out
from shop_lab.traffic.samples import Figures, Recorder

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
    more: dict[str, float] = field(default_factory=dict)


class Meter:
    def __init__(self, servers: Mapping[str, list[int]]) -> None:
        """`servers` gives the ids of each part's processes. Their children count too."""
        self._servers = servers
        self.peak_megabytes = 0.0

    async def capacity(self, ask: Ask, connections: int, seconds: float) -> Result:
        await flat_out(connections, WARM_UP, lambda _: _awaited(ask))
        return await self.measure(ask, lambda action: flat_out(connections, seconds, action))

    async def measure(self, ask: Ask, offer: Callable[[Action], Awaitable[None]]) -> Result:
        recorder = Recorder()

        async def action(due: float) -> None:
            recorder.add("", due, Reply(200 if await ask() else WRONG))

        before, began = self._cpu_seconds(), monotonic()
        await offer(action)
        seconds, spent = monotonic() - began, self._cpu_seconds() - before
        self.peak_megabytes = max(self.peak_megabytes, await asyncio.to_thread(self.megabytes))
        figures = Figures.of(recorder.samples)
        each = {part: 1000 * cpu / max(figures.answered, 1) for part, cpu in spent.most_common()}
        return Result(
            round(figures.answered / seconds, 1),
            figures.p50_ms,
            figures.p99_ms,
            round(sum(each.values()), 3),
            figures.count - figures.answered,
            {part: round(cpu, 3) for part, cpu in each.items()},
        )

    def megabytes(self) -> float:
        """Proportional set size, which counts a shared page once."""
        total = 0
        for _, process in self._processes():
            with suppress(psutil.NoSuchProcess):
                memory = process.memory_full_info()
                total += getattr(memory, "pss", memory.uss)
        return round(total / 2**20)

    def _cpu_seconds(self) -> "Counter[str]":
        spent: Counter[str] = Counter()
        for part, process in self._processes():
            with suppress(psutil.NoSuchProcess):
                spent[part] += sum(process.cpu_times()[:4])  # type: ignore[assignment]
        return spent

    def _processes(self) -> Iterator[tuple[str, psutil.Process]]:
        for part, pids in self._servers.items():
            for pid in pids:
                yield from ((part, each) for each in family(psutil.Process(pid)))


async def _awaited(ask: Ask) -> None:
    await ask()
