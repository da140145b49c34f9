"""The polling loop: probe everything, wait briefly, and publish one snapshot of the shop.

It polls each second while a page is open, and less often otherwise, since every scrape costs
the shop some CPU.
"""

import asyncio
import math
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from time import monotonic

from shop_lab.live import charts
from shop_lab.live.audit_scheduler import AuditScheduler
from shop_lab.live.fleet import Fleet
from shop_lab.live.metrics import Figures, Metrics
from shop_lab.live.probe import Probe
from shop_lab.live.service_map import ServiceMap
from shop_lab.live.slo import CheckoutSlo
from shop_lab.live.stores import ControlPlaneReader, DeadLetterReader
from shop_ops import topology

WATCHED_EVERY, UNWATCHED_EVERY = 1, 6  # seconds
ANSWER_WITHIN = 0.5
WATCHER_GONE_AFTER = 4


class Monitor:
    def __init__(
        self,
        fleet: Fleet,
        control: ControlPlaneReader,
        dead_letters: DeadLetterReader,
        others: Mapping[str, Probe],
        audits: AuditScheduler,
    ) -> None:
        self._fleet = fleet
        self._control = control
        self._dead_letters = dead_letters
        self._fixed = {**others, "postgres": dead_letters.probe, "redis": control.probe}
        self._audits = audits
        self._map = ServiceMap()
        self._marks = charts.Marks()
        self._slo = CheckoutSlo()
        self._points: deque[Figures] = deque(maxlen=charts.POINTS)
        self._map_figures: Figures = {}
        self._counts = (0, 0)
        self._viewed_at = -math.inf
        self._wanted = asyncio.Event()
        self._published = asyncio.Event()

    @property
    def watched(self) -> bool:
        return monotonic() - self._viewed_at < WATCHER_GONE_AFTER

    async def run(self) -> None:
        while True:
            began = monotonic()
            await self.run_once()
            await asyncio.sleep(began + WATCHED_EVERY - monotonic())
            self._wanted.clear()
            if not self.watched:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._wanted.wait(), UNWATCHED_EVERY - WATCHED_EVERY)

    async def run_once(self) -> None:
        probes = [*self._fixed.values(), *(each.probe for each in self._fleet.members.values())]
        await asyncio.wait([probe.start() for probe in probes], timeout=ANSWER_WITHIN)

        control, instances = self._control, self.instances()
        rows, gauges = self._fleet.rates(), Metrics(self._fleet.gauges())
        increases = Metrics(self._fleet.take_increases())
        self._map_figures = self._map.draw(instances, rows, gauges)
        self._points.append(charts.point(Metrics(rows), gauges))
        self._slo.add(increases)
        self._marks.follow_instances({n: s for part in instances.values() for n, s in part.items()})
        if control.has_been_read:
            self._marks.follow_switches(control.faults, control.policy_name, control.policy)
        self._audits.refresh_if_due(changed=self._may_have_changed(increases), watched=self.watched)
        self._published.set()
        self._published = asyncio.Event()

    def instances(self) -> dict[str, dict[str, str]]:
        """The state of each instance, by part."""
        parts = [name for name, part in topology.parts().items() if not part.one_shot]
        found: dict[str, dict[str, str]] = {name: {} for name in parts if name != "lab"}
        for name, member in sorted(self._fleet.members.items()):
            found.setdefault(member.entry.service, {})[name] = member.probe.state
        if host := found.pop(topology.MONOLITH, None):  # a module has the state of its process
            for part in topology.modules():
                extracted = {n: s for n, s in found[part.name].items() if s != "stopped"}
                found[part.name] = host | extracted
        for name, probe in self._fixed.items():
            found[name] = {name: probe.state}
        unlisted = "stopped" if self._control.has_been_read else "unknown"
        return {name: states or {name: unlisted} for name, states in found.items()}

    async def snapshot(self, after: float) -> Figures:
        """Wait for a poll that is newer than `after`. Points from before it are left out."""
        fresh = self.watched and self._points and self._points[-1]["at"] != after
        self._viewed_at = monotonic()
        self._wanted.set()
        if not fresh:
            await self._published.wait()
        control = self._control
        return {
            **self._map_figures,
            "now": time.time(),
            "at": self._points[-1]["at"],
            "points": [point for point in self._points if point["at"] > after],
            "marks": list(self._marks.recent),
            "policy": control.policy_name if control.has_been_read else None,
            "faults": [
                {"target": fault.target, "text": charts.describe(fault), "until": fault.until}
                for fault in control.faults
            ],
            "drained": control.drained,
            "slo": self._slo.figures(),
            "audit": self._audits.figures(),
            "dead_letters": {
                "count": self._dead_letters.count,
                "newest": self._dead_letters.newest,
            },
        }

    def _may_have_changed(self, increases: Metrics) -> bool:
        before, self._counts = self._counts, (self._marks.count, self._dead_letters.count)
        writes = increases.sum(
            "requests_total", lambda labels: labels["route"][:4] in ("POST", "PUT ")
        )
        return bool(writes or increases.sum("events_total") or before != self._counts)
