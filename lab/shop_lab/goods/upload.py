"""Sends products to the shop, in order, in requests that stay within its limits."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import orjson

from shop_gateway import fields
from shop_lab.goods.client import Client

MOST_PRODUCTS = 500
MOST_BYTES = fields.BODY_BYTES - 1024  # leaves room for what surrounds the products

Change = dict[str, Any]


@dataclass
class Counts:
    created: int = 0
    existing: int = 0


def upload(
    client: Client,
    products: Iterable[tuple[str, Change]],
    *,
    only_new: bool = False,
    keep_stock: bool = False,
) -> Counts:
    counts = Counts()
    for batch in batches(products):
        answer = client.call(
            "PUT",
            "/staff/products",
            content=orjson.dumps(
                {"products": batch, "only_new": only_new, "keep_stock": keep_stock}
            ),
            headers={"Content-Type": "application/json"},
        )
        counts.created += answer["created"]
        counts.existing += answer["existing"]
    return counts


def batches(products: Iterable[tuple[str, Change]]) -> Iterator[dict[str, Change]]:
    batch: dict[str, Change] = {}
    size = 0
    for sku, change in products:
        weight = len(orjson.dumps({sku: change}))
        if len(batch) == MOST_PRODUCTS or size + weight > MOST_BYTES:
            yield batch
            batch, size = {}, 0
        batch[sku] = change
        size += weight
    if batch:
        yield batch
