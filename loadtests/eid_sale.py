"""The Eid sale: 80 orders a second, then 600 a second for 10 s, then 80 again."""

from kit.shape import Shape, Stage
from kit.shopper import Shopper
from kit.stats import Outcome

BASE_RATE = 80 / 600  # of the peak


class Buyer(Shopper):
    def arrive(self, due: float) -> Outcome:
        return self.buy(due)


class EidSale(Shape):
    rate, seconds = 600, 40
    max_p99_ms = 3000  # an order that has to queue is answered "pending" after 2 s

    def stages(self, rate: int, seconds: int) -> list[Stage]:
        return [
            Stage("before", rate * BASE_RATE, seconds / 4),
            Stage("the sale", rate, seconds / 4),
            Stage("after", rate * BASE_RATE, seconds / 2),
        ]
