"""Sends products to the shop, in order, in requests that stay within its limits."""

from collections.abc import Iterable, Iterator
from typing import Any

import orjson

from shop_gateway import fields
from shop_lab.goods.client import Client

MOST_PRODUCTS = 100  # the gateway's limit for one request
MOST_BYTES = fields.BODY_BYTES - 1024  # leaves room for what surrounds the products
JSON = {"Content-Type": "application/json"}

Change = dict[str, Any]


def upload(
    client: Client,
    products: Iterable[tuple[str, Change]],
    *,
    only_new: bool = False,
    keep_stock: bool = False,
) -> None:
    for batch in _batches(products):
        body = {"products": batch, "only_new": only_new, "keep_stock": keep_stock}
        client.call("PUT", "/staff/products", content=orjson.dumps(body), headers=JSON)


def _batches(products: Iterable[tuple[str, Change]]) -> Iterator[dict[str, Change]]:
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
