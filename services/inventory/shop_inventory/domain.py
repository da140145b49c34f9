"""How stock is allocated to orders, and how staff's changes apply to it. No I/O."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from shop_chassis.idempotency.fencing import edit_conflict, takes_effect

MAX_UNITS = 1_000_000_000  # leaves room in a 32-bit column for released units

Units = Mapping[str, int]  # by SKU


class StockLevel(NamedTuple):
    available: int = 0
    last_edit: int = 0  # the fencing token of the last change by staff


@dataclass(frozen=True, slots=True)
class StockChange:
    available: int
    only_if_new: bool = False
    expected: StockLevel | None = None  # what its author saw, for optimistic concurrency

    def applied_to(self, now: StockLevel, edit: int) -> StockLevel:
        if self.expected and now.last_edit not in (self.expected.last_edit, edit):
            raise edit_conflict()
        if not takes_effect(edit, now.last_edit):
            return now
        # Someone who saw 5 and typed 7 has added 2. A unit that sold meanwhile stays sold.
        sold = self.expected.available - now.available if self.expected else 0
        return StockLevel(min(max(self.available - sold, 0), MAX_UNITS), max(edit, now.last_edit))


@dataclass(frozen=True, slots=True)
class Allocation:
    held: bool
    short_sku: str = ""
    sold_out: bool = False


HELD = Allocation(held=True)


def allocate(wanted: Units, available: dict[str, int]) -> Allocation:
    """Take all of an order's units out of `available`, or none of them."""
    for sku, units in wanted.items():
        if available.get(sku, 0) < units:
            return Allocation(held=False, short_sku=sku, sold_out=not available.get(sku))
    for sku, units in wanted.items():
        available[sku] -= units
    return HELD
