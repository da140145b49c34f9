"""More shoppers in steps, until the shop no longer keeps up. It passes if the first step holds."""

from collections.abc import Iterator

from kit.plan import Plan, Stage
from kit.shopper import Shopper
from kit.tally import Outcome, Stretch

STEPS = 20


class EverydayShopper(Shopper):
    def arrive(self, due: float) -> Outcome:
        return self.shop_around(due)


class Ramp(Plan):
    rate, seconds = 3000, 100

    def stages(self, rate: int, seconds: int) -> list[Stage]:
        steps = min(STEPS, rate, max(1, seconds // 2))
        rates = (round(rate * step / steps) for step in range(1, steps + 1))
        return [Stage(f"{each:,}/s", each, seconds / steps) for each in rates]

    def has_seen_enough(self) -> bool:
        # The last two steps may still have answers on their way.
        return not all(self._held(stretch) for _, stretch in self.stretches()[-3:-2])

    def findings(self, stages: list[tuple[str, Stretch]], whole: Stretch) -> list[str]:
        for step, (name, stretch) in enumerate(stages):
            if not self._held(stretch):
                return [f"It held {stages[step - 1][0]}, and broke at {name}."] if step else []
        return ["It held every step. Try a higher rate."]

    def misses(self, stages: list[tuple[str, Stretch]], whole: Stretch) -> Iterator[str]:
        name, first = stages[0]
        return (f"at the first step, {name}, {miss}" for miss in super().misses([], first))

    def _held(self, stretch: Stretch) -> bool:
        return not any(super().misses([], stretch))
