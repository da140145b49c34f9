"""Sends products to the shop, in order, in requests that stay within its limits."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

import orjson

from shop_gateway import fields
from shop_ops.catalog_files.client import Client
from shop_ops.errors import ShopError
from shop_ops.home import Home, write_atomically

MAX_PRODUCTS = 100  # the gateway's limit for one request
MAX_BYTES = fields.BODY_BYTES - 1024  # leaves room for what surrounds the products
JSON = {"Content-Type": "application/json"}

Change = dict[str, Any]


def upload(
    client: Client,
    products: Iterable[tuple[str, Change]],
    *,
    only_new: bool = False,
    keep_stock: bool = False,
    run: str = "",
) -> None:
    """A batch takes effect once in a `run`, however often it is sent. The default is a new run."""
    run = run or uuid4().hex
    for batch in _batches(products):
        body = {"products": batch, "only_new": only_new, "keep_stock": keep_stock}
        content = orjson.dumps(body)
        headers = JSON | {"Idempotency-Key": f"{run}-{sha256(content).hexdigest()}"}
        client.call("PUT", "/staff/products", content=content, headers=headers)


@contextmanager
def resumable_run(
    home: Home, file: Path, products: Iterable[tuple[str, Change]], *, restart: bool = False
) -> Iterator[str]:
    """The id of a run, which stays the same until an import of these rows gets to its end.

    Other rows make other batches, which the shop would take for new. So a file that has changed
    cannot resume, and is refused until the user chooses to `restart`.
    """
    rows = sha256()
    for product in products:
        rows.update(orjson.dumps(product))
    stem = f"unfinished-import-{sha256(bytes(file.resolve())).hexdigest()[:16]}"
    of_file = list(home.path.glob(f"{stem}-*"))
    of_rows = list(home.path.glob(f"unfinished-import-*-{rows.hexdigest()}"))
    if of_rows and not restart:
        print("Finishing an earlier import: what it had set is not set again.", file=sys.stderr)
        marker = of_rows[0]
    elif of_file and not restart:
        raise ShopError(
            f"Nothing was imported: {file} has changed since its import stopped half way, and "
            "setting its stock again would bring back the units sold since. Add --restart to set "
            "it all the same, or leave out --set-stock to keep the shop's stock."
        )
    else:
        for earlier in of_file + of_rows:
            earlier.unlink(missing_ok=True)
        marker = home.path / f"{stem}-{rows.hexdigest()}"
        write_atomically(marker, uuid4().hex.encode())
    yield marker.read_text()
    marker.unlink(missing_ok=True)


def _batches(products: Iterable[tuple[str, Change]]) -> Iterator[dict[str, Change]]:
    batch: dict[str, Change] = {}
    size = 0
    for sku, change in products:
        weight = len(orjson.dumps({sku: change}))
        if len(batch) == MAX_PRODUCTS or size + weight > MAX_BYTES:
            yield batch
            batch, size = {}, 0
        batch[sku] = change
        size += weight
    if batch:
        yield batch
