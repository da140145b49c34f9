"""Reads products from a CSV file."""

import csv
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any


def read(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            sku, price, stock = row.pop("sku"), row.pop("price"), row.pop("stock")
            yield sku, {**row, "price_minor": int(Decimal(price) * 100), "available": int(stock)}
