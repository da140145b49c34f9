"""Every instance that the registry has named, and what it says when asked directly.

An instance is remembered after it leaves the registry: that is when it matters most.
"""

from collections.abc import Iterator
from time import monotonic

from shop_chassis.control import Registration
from shop_lab.live.probe import Line, Probe
from shop_lab.live.readings import Meter, Row
from shop_ops import topology

SURPLUS_KEPT = 60  # seconds that a dead replica is shown while its service is at full strength


class Member:
    def __init__(self, entry: Registration) -> None:
        self.entry = entry
        self.listed_at = monotonic()
        self.meter = Meter()
        self.line = Line(entry.probe_url)
        self.probe = Probe(self._scrape)

    async def _scrape(self) -> bool:
        if self.line.url != self.entry.probe_url:
            self.line.close()
            self.line = Line(self.entry.probe_url)
        _, body = await self.line.get("/metrics.json")
        try:
            self.meter.read(body)
        except (ValueError, TypeError):
            raise ConnectionError(f"something else answers at {self.line.url}") from None
        status, _ = await self.line.get("/ready")
        return status == 200


class Fleet:
    def __init__(self) -> None:
        self.members: dict[str, Member] = {}

    def follow(self, registry: list[Registration]) -> None:
        for entry in registry:
            if entry.instance not in self.members:
                self.members[entry.instance] = Member(entry)
            member = self.members[entry.instance]
            member.entry, member.listed_at = entry, monotonic()
        for name in self.members.keys() - {entry.instance for entry in registry}:
            if self._retired(self.members[name]):
                self.members.pop(name).line.close()

    def rates(self) -> list[Row]:
        return [row for member in self._answering() for row in member.meter.rates]

    def gauges(self) -> list[Row]:
        return [row for member in self._answering() for row in member.meter.gauges]

    def take_gains(self) -> list[Row]:
        return [row for member in self.members.values() for row in member.meter.take_gains()]

    def _answering(self) -> Iterator[Member]:
        return (m for m in self.members.values() if m.probe.state in ("ready", "unready"))

    def _retired(self, member: Member) -> bool:
        """Scaled away or replaced, rather than killed. Those turn unready before they go."""
        service = member.entry.service
        others = sum(each.entry.service == service for each in self._answering())
        part = topology.parts().get(service)
        if member.probe.state != "stopped" or (part and not others):
            return False
        surplus = others >= (part.replicas if part else 1)
        return not member.entry.ready or (surplus and monotonic() - member.listed_at > SURPLUS_KEPT)
