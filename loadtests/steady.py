"""An ordinary day: most shoppers browse, a few buy, and all refresh a page that is slow."""

from kit.plan import Plan, Stage
from kit.shopper import Shopper
from kit.tally import Outcome


class EverydayShopper(Shopper):
    refreshes = 3

    def arrive(self, due: float) -> Outcome:
        return self.shop_around(due)


class Steady(Plan):
    rate, seconds = 50, 300

    def stages(self, rate: int, seconds: int) -> list[Stage]:
        return [Stage("steady", rate, seconds)]
