"""The checkout SLO: its error budget and burn rate. A checkout is bad if it is failed or late."""

import time
from collections import deque
from collections.abc import Callable

from shop_chassis.telemetry.metrics import SLOW
from shop_lab.live.metrics import Figures, Metrics, from_shoppers
from shop_lab.traffic.scraping import Labels

OBJECTIVE = 0.995
SLO_WINDOW, BURN_WINDOW = 15 * 60, 30  # seconds


class CheckoutSlo:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._polls: deque[tuple[float, float, float]] = deque()

    def add(self, increases: Metrics) -> None:
        total, bad, late = increases.requests(_is_checkout)
        if total:
            self._polls.append((self._clock(), total, bad + late))
        while self._polls and self._polls[0][0] < self._clock() - SLO_WINDOW:
            self._polls.popleft()

    def figures(self) -> Figures:
        total, bad = self._within(SLO_WINDOW)
        recent, recent_bad = self._within(BURN_WINDOW)
        return {
            "objective": OBJECTIVE,
            "within": SLOW,
            "window": SLO_WINDOW,
            "checkouts": total,
            "bad": bad,
            "budget_left": 1 - bad / total / (1 - OBJECTIVE) if total else 1,
            "burn_rate": recent_bad / recent / (1 - OBJECTIVE) if recent else 0,
        }

    def _within(self, seconds: float) -> tuple[float, float]:
        since = self._clock() - seconds
        polls = [each for each in self._polls if each[0] >= since]
        return sum(each[1] for each in polls), sum(each[2] for each in polls)


def _is_checkout(labels: Labels) -> bool:
    route = labels["route"]
    placed = route.startswith("POST ") and route.endswith(("/orders", "/checkout"))
    return from_shoppers(labels) and (placed or route == "(critical)")  # shed before routing
