"""An ordinary day: most shoppers browse, a few buy, and all refresh a page that is slow."""

from harness.shape import Shape, Stage
from harness.shopper import Shopper
from harness.stats import Outcome


class EverydayShopper(Shopper):
    refreshes = 3

    def arrive(self, due: float) -> Outcome:
        return self.everyday_mix(due)


class Steady(Shape):
    rate, seconds = 50, 300

    def stages(self, rate: int, seconds: int) -> list[Stage]:
        return [Stage("steady", rate, seconds)]
