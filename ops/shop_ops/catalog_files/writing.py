"""Writes the shop's products as a file that a spreadsheet opens and `shop import` takes back."""

import csv
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from io import TextIOWrapper
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from shop_ops.catalog_files import texts
from shop_ops.catalog_files.client import Client
from shop_ops.catalog_files.columns import OPTIONAL, REQUIRED
from shop_ops.errors import ShopError

PAGE = 100
ENCODING = "utf-8-sig"  # without the byte order mark, Excel garbles Bengali

Product = dict[str, Any]

_SAFE_AS_NUMBER = re.compile(r"[1-9]\d{0,10}")  # a spreadsheet saves these digits unchanged


def download(client: Client) -> Iterator[Product]:
    """In the shop's own order. The client lets no degraded page through."""
    cursor: str | None = ""
    while cursor is not None:
        page = client.call("GET", "/products", params={"limit": PAGE, "cursor": cursor})
        yield from page["items"]
        cursor = page["next_cursor"]


def write(products: Iterable[Product], file: IO[str]) -> int:
    """Returns how many there were."""
    csv.writer(file).writerow(REQUIRED + OPTIONAL)
    # Text is always quoted, or a spreadsheet might also split it at a semicolon.
    rows = csv.DictWriter(file, REQUIRED + OPTIONAL, quoting=csv.QUOTE_NONNUMERIC)
    count = 0
    for product in products:
        rows.writerow(_row(product))
        count += 1
    return count


def _row(product: Product) -> dict[str, object]:
    sku, price, stock = product["sku"], product["price_minor"], product["available"]
    if price is None or stock is None:
        raise ShopError(f"The shop does not know the price or the stock of {sku}.")
    return {
        "sku": sku if _SAFE_AS_NUMBER.fullmatch(sku) else texts.to_cell(sku),
        "price": Decimal(price).scaleb(-2),
        "stock": stock,
        **{column: texts.to_cell(product[column]) for column in ("name", "category", *OPTIONAL)},
    }


@contextmanager
def atomic_file(path: Path) -> Iterator[IO[str]]:
    """What is written replaces the file at the end, and not at all after a failure."""
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        with path.open("wb") as stream, atomic_stream(stream) as file:
            yield file
        return
    path = path.resolve()
    draft = path.with_name(f".shop-export-{os.getpid()}")
    try:
        with draft.open("w", encoding=ENCODING, newline="") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def atomic_stream(stream: IO[bytes]) -> Iterator[IO[str]]:
    """What is written reaches the stream at the end, and not at all after a failure."""
    with TemporaryFile() as draft, TextIOWrapper(draft, ENCODING, newline="") as file:
        yield file
        file.seek(0)
        shutil.copyfileobj(draft, stream)
        stream.flush()
