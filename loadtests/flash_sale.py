"""A flash sale: everyone wants the one product, of which there are 500."""

import random
from collections.abc import Iterator

from kit.plan import Plan, Stage
from kit.shelves import shelves
from kit.shopper import Shopper
from kit.tally import Outcome, Stretch


class BargainHunter(Shopper):
    refreshes = 3

    def arrive(self, due: float) -> Outcome:
        if random.random() < 0.25:
            return self.view(due, f"/products/{shelves.rarity}", "/products/{sku}")
        return self.buy(due, [shelves.rarity])


class FlashSale(Plan):
    rate, seconds = 300, 15
    max_p99_ms = 3000
    rare_units = 500

    def stages(self, rate: int, seconds: int) -> list[Stage]:
        return [Stage("flash sale", rate, seconds)]

    def findings(self, stages: list[tuple[str, Stretch]], whole: Stretch) -> list[str]:
        paid, too_late = whole.counts["paid"], whole.counts[Outcome.SOLD_OUT]
        return [f'{shelves.rarity}: {paid:,} were told "paid", and {too_late:,} "out of stock".']

    def misses(self, stages: list[tuple[str, Stretch]], whole: Stretch) -> Iterator[str]:
        yield from super().misses(stages, whole)
        if self.options.staff_password and whole.counts["paid"] > self.rare_units:
            yield f"{whole.counts['paid']:,} were sold, of {self.rare_units:,} in stock"
