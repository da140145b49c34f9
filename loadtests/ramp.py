"""More shoppers in steps, until the shop no longer keeps up. It passes if the first step holds."""

from collections.abc import Iterator

from kit.shape import Shape, Stage
from kit.shopper import Shopper
from kit.stats import Window

STEPS = 20


class EverydayShopper(Shopper):
    """Never refreshes, so each step offers exactly its rate."""


class Ramp(Shape):
    rate, seconds = 3000, 100

    def stages(self, rate: int, seconds: int) -> list[Stage]:
        steps = min(STEPS, rate, max(1, seconds // 2))
        rates = (round(rate * step / steps) for step in range(1, steps + 1))
        return [Stage(f"{each:,}/s", each, seconds / steps) for each in rates]

    def should_stop(self) -> bool:
        # The last two steps may still have requests in flight.
        return not all(self._held(window) for _, window in self.windows()[-3:-2])

    def findings(self, stages: list[tuple[str, Window]], whole: Window) -> list[str]:
        for step, (name, window) in enumerate(stages):
            if not self._held(window):
                return [f"It held {stages[step - 1][0]}, and broke at {name}."] if step else []
        return ["It held every step. Try a higher rate."]

    def missed_thresholds(self, stages: list[tuple[str, Window]], whole: Window) -> Iterator[str]:
        name, first = stages[0]
        return (
            f"at the first step, {name}, {miss}" for miss in super().missed_thresholds([], first)
        )

    def _held(self, window: Window) -> bool:
        return not any(super().missed_thresholds([], window))
