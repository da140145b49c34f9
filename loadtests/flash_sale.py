"""A flash sale: everyone wants the one product, of which there are 500."""

import random
from collections.abc import Iterator

from kit.catalog import catalog
from kit.shape import Shape
from kit.shopper import Shopper
from kit.stats import Outcome, Window


class FlashSaleShopper(Shopper):
    refreshes = 3

    def arrive(self, due: float) -> Outcome:
        if random.random() < 0.25:
            return self.view(due, f"/products/{catalog.flash_sku}", "/products/{sku}")
        return self.buy(due, [catalog.flash_sku])


class FlashSale(Shape):
    rate, seconds = 300, 15
    max_p99_ms = 3000
    flash_units = 500

    def findings(self, stages: list[tuple[str, Window]], whole: Window) -> list[str]:
        paid, too_late = whole.counts["paid"], whole.counts[Outcome.SOLD_OUT]
        return [f'{catalog.flash_sku}: {paid:,} were told "paid", and {too_late:,} "out of stock".']

    def missed_thresholds(self, stages: list[tuple[str, Window]], whole: Window) -> Iterator[str]:
        yield from super().missed_thresholds(stages, whole)
        if self.options.staff_password and whole.counts["paid"] > self.flash_units:
            yield f"{whole.counts['paid']:,} were sold, of {self.flash_units:,} in stock"
