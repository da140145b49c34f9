"""The charts' points, the marks on their time axis, and the checkout SLO."""

import time
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from shop_chassis.faults import Fault
from shop_chassis.telemetry.metrics import SLOW
from shop_lab.live.readings import Labels, Readings
from shop_lab.live.service_map import Figures, failed, from_shoppers

POINTS = 300
OBJECTIVE = 0.995
SLO_WINDOW = 15 * 60
BURN_WINDOW = 30


def _is_checkout(labels: Labels) -> bool:
    route = labels["route"]
    placed = route.startswith("POST ") and route.endswith(("/orders", "/checkout"))
    return from_shoppers(labels) and (placed or route == "(critical)")  # shed before routing


def _tally(readings: Readings, which: Callable[[Labels], bool]) -> tuple[float, float, float]:
    """All the requests, those that failed, and those that were answered too late."""
    return (
        readings.sum("requests_total", which),
        readings.sum("requests_total", lambda labels: which(labels) and failed(labels)),
        readings.sum("slow_requests_total", lambda labels: which(labels) and not failed(labels)),
    )


def backlogs(gauges: Readings) -> dict[str, float]:
    """Each replica reports its whole service's backlog, so replicas are not added up."""
    sizes = {
        (row["kind"], row["service"]): gauges.max("backlog", **row)
        for row, _ in gauges.select("backlog")
    }
    return {
        kind: sum(size for (each, _), size in sizes.items() if each.startswith(kind))
        for kind in ("queue", "outbox", "consumer")
    }


def point(rates: Readings, gauges: Readings) -> Figures:
    total, bad, late = _tally(rates, from_shoppers)
    return {
        "at": time.time(),
        "good": max(total - bad - late, 0),
        "late": late,
        "failed": bad,
        "p50": rates.percentile("request_seconds", 0.5, from_shoppers),
        "p99": rates.percentile("request_seconds", 0.99, from_shoppers),
        **backlogs(gauges),
    }


class CheckoutSlo:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._rounds: deque[tuple[float, float, float]] = deque()

    def add(self, gains: Readings) -> None:
        total, bad, late = _tally(gains, _is_checkout)
        if total:
            self._rounds.append((self._clock(), total, bad + late))
        while self._rounds and self._rounds[0][0] < self._clock() - SLO_WINDOW:
            self._rounds.popleft()

    def figures(self) -> Figures:
        total, bad = self._within(SLO_WINDOW)
        lately, bad_lately = self._within(BURN_WINDOW)
        return {
            "objective": OBJECTIVE,
            "within": SLOW,
            "window": SLO_WINDOW,
            "checkouts": total,
            "bad": bad,
            "budget_left": 1 - bad / total / (1 - OBJECTIVE) if total else 1,
            "burn_rate": bad_lately / lately / (1 - OBJECTIVE) if lately else 0,
        }

    def _within(self, seconds: float) -> tuple[float, float]:
        since = self._clock() - seconds
        rounds = [each for each in self._rounds if each[0] >= since]
        return sum(each[1] for each in rounds), sum(each[2] for each in rounds)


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
    """Notices changes, whoever made them."""

    def __init__(self) -> None:
        self.recent: deque[dict[str, Any]] = deque(maxlen=60)
        self.noticed = 0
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
                self._add("mend", f"{name} back")
            elif before:
                self._add("harm", f"{name} {'down' if state == 'stopped' else state}")

    def follow_switches(self, faults: list[Fault], name: str, policy: object) -> None:
        for fault in set(faults) - self._faults:
            self._add("harm", describe(fault), fault.since)
        for target in {each.target for each in self._faults} - {each.target for each in faults}:
            self._add("mend", f"{target} fault over")
        if self._policy not in (None, policy):
            self._add("policy", f"{name} policy")
        self._faults, self._policy = set(faults), policy

    def _add(self, kind: str, text: str, at: float | None = None) -> None:
        self.noticed += 1
        self.recent.append({"at": at or time.time(), "kind": kind, "text": text})
