"""The instances that the registry has listed, each probed and scraped directly.

An instance is kept after it leaves the registry, so that the map can show it as dead.
"""

from collections.abc import Iterator
from time import monotonic

from shop_chassis.control import Registration
from shop_lab.live.metrics import CounterTracker
from shop_lab.live.probe import Probe, ProbeClient
from shop_lab.traffic.scraping import Row
from shop_ops import topology

SURPLUS_KEPT = 60  # seconds that a dead replica is shown if its service has enough others


class Member:
    def __init__(self, entry: Registration) -> None:
        self.entry = entry
        self.listed_at = monotonic()
        self.counters = CounterTracker()
        self.client = ProbeClient(entry.probe_url)
        self.probe = Probe(self._scrape)

    def update(self, entry: Registration) -> None:
        if entry.probe_url != self.entry.probe_url:
            self.client.close()
            self.client = ProbeClient(entry.probe_url)
        self.entry, self.listed_at = entry, monotonic()

    async def _scrape(self) -> bool:
        body = (await self.client.get("/metrics.json")).body
        try:
            self.counters.read(body)
        except (ValueError, TypeError):
            raise ConnectionError(f"another program answers at {self.entry.probe_url}") from None
        return (await self.client.get("/ready")).status == 200


class Fleet:
    def __init__(self) -> None:
        self.members: dict[str, Member] = {}

    def follow(self, registry: list[Registration]) -> None:
        for entry in registry:
            if entry.instance not in self.members:
                self.members[entry.instance] = Member(entry)
            self.members[entry.instance].update(entry)
        for name in self.members.keys() - {entry.instance for entry in registry}:
            if self._retired(self.members[name]):
                self.members.pop(name).client.close()

    def rates(self) -> list[Row]:
        return [row for member in self._answering() for row in member.counters.rates]

    def gauges(self) -> list[Row]:
        return [row for member in self._answering() for row in member.counters.gauges]

    def take_increases(self) -> list[Row]:
        return [row for member in self.members.values() for row in member.counters.take_increases()]

    def _answering(self) -> Iterator[Member]:
        return (m for m in self.members.values() if m.probe.state in ("ready", "unready"))

    def _retired(self, member: Member) -> bool:
        """Whether it was scaled down or replaced. Unlike a killed one, it turned unready first."""
        service = member.entry.service
        others = sum(each.entry.service == service for each in self._answering())
        part = topology.parts().get(service)
        if member.probe.state != "stopped" or (part and not others):
            return False
        surplus = others >= (part.replicas if part else 1)
        return not member.entry.ready or (surplus and monotonic() - member.listed_at > SURPLUS_KEPT)
