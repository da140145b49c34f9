"""The charts' points, and the marks that annotate their time axis."""

import time
from collections import deque
from collections.abc import Mapping
from typing import Any

from shop_chassis.faults import Fault
from shop_lab.live.metrics import Figures, Metrics, from_shoppers

POINTS = 300


def backlogs(gauges: Metrics) -> dict[str, float]:
    """Each replica reports its whole service's backlog, so replicas are not added up."""
    sizes = {
        (row["kind"], row["service"]): gauges.max("backlog", **row)
        for row, _ in gauges.select("backlog")
    }
    return {
        kind: sum(size for (each, _), size in sizes.items() if each.startswith(kind))
        for kind in ("queue", "outbox", "consumer")
    }


def point(rates: Metrics, gauges: Metrics) -> Figures:
    total, bad, late = rates.requests(from_shoppers)
    return {
        "at": time.time(),
        "good": max(total - bad - late, 0),
        "late": late,
        "failed": bad,
        "p50": rates.percentile("request_seconds", 0.5, from_shoppers),
        "p99": rates.percentile("request_seconds", 0.99, from_shoppers),
        **backlogs(gauges),
    }


def describe(fault: Fault) -> str:
    effects = [
        f"{fault.delay:g} s slow" * bool(fault.delay),
        "failing" * fault.error,
        "losing replies" * fault.drop_reply,
        f"crashing {fault.crash_at}" * bool(fault.crash_at),
    ]
    share = f" for {fault.share * 100:g}% of calls" * (fault.share < 1)
    caller = f" from {fault.caller}" * bool(fault.caller)
    return f"{fault.target} {' and '.join(filter(None, effects))}{share}{caller}"


class Marks:
    """Marks changes of state, faults and policy by comparing polls, whoever made them."""

    def __init__(self) -> None:
        self.recent: deque[dict[str, Any]] = deque(maxlen=60)
        self.count = 0
        self._states: dict[str, str] = {}
        self._faults: set[Fault] = set()
        self._policy: object = None

    def follow_instances(self, states: Mapping[str, str]) -> None:
        for name, state in states.items():
            before = self._states.get(name)
            if state not in ("ready", "frozen", "stopped") or state == before:
                continue
            self._states[name] = state
            if before and state == "ready":
                self._add("recovery", f"{name} back")
            elif before:
                self._add("fault", f"{name} {'down' if state == 'stopped' else state}")

    def follow_switches(self, faults: list[Fault], name: str, policy: object) -> None:
        for fault in set(faults) - self._faults:
            self._add("fault", describe(fault), fault.since)
        for target in {each.target for each in self._faults} - {each.target for each in faults}:
            self._add("recovery", f"{target} fault over")
        if self._policy not in (None, policy):
            self._add("policy", f"{name} policy")
        self._faults, self._policy = set(faults), policy

    def _add(self, kind: str, text: str, at: float | None = None) -> None:
        self.count += 1
        self.recent.append({"at": at or time.time(), "kind": kind, "text": text})
