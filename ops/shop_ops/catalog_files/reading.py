"""Checks a whole product file, by the gateway's own rules, before any of it is used.

Checked products wait in a temporary SQLite database, which also finds a repeated SKU. So memory
does not grow with the file, and what is sent is what was checked.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

import orjson
from pydantic import ValidationError

from shop_gateway import fields
from shop_gateway.facade.product_changes import ProductChange
from shop_ops.catalog_files import texts
from shop_ops.catalog_files.columns import NUMBERS
from shop_ops.catalog_files.numbers import Numbers
from shop_ops.catalog_files.sheet import Sheet, Unreadable, open_sheet
from shop_ops.catalog_files.upload import Change
from shop_ops.errors import ShopError

MAX_SHOWN = 20  # mistakes
MAY_NOT_BE_EMPTY = ("sku", "name", "price", "stock")
INVISIBLE = "\u200b\u200e\u200f\ufeff"  # these come along when a value is pasted from a page
FIELD_OF = {"price": "price_minor", "stock": "available"}
COLUMN_OF = {field: column for column, field in FIELD_OF.items()}
# Where the gateway's words would speak of paisa, or of a pattern.
RULES = {
    "price": f"must be from 0.01 to {fields.HIGHEST_PRICE // 100:,} taka",
    "picture": "must name one of the shop's pictures, such as mango",
}


class _Product(ProductChange):
    sku: fields.Sku


class ProductFile:
    """Iterate over it for each SKU and its change, in the file's order."""

    def __init__(self, checked: sqlite3.Connection, twins: Iterable[str]) -> None:
        self.count = 0
        self.ignored_columns: list[str] = []
        self._checked = checked
        self._mistakes: list[str] = []
        self._mistake_count = 0
        self._twins: dict[str, list[str]] = {}  # by their lower case
        for sku in twins:
            self._twins.setdefault(sku.lower(), []).append(sku)
        checked.execute("CREATE TABLE products (row INTEGER PRIMARY KEY, sku TEXT, change)")
        checked.execute("CREATE INDEX products_by_sku ON products (sku COLLATE NOCASE)")

    def __iter__(self) -> Iterator[tuple[str, Change]]:
        for sku, change in self._checked.execute("SELECT sku, change FROM products ORDER BY row"):
            yield sku, orjson.loads(change)

    def load(self, path: Path) -> None:
        try:
            with open_sheet(path) as sheet:
                self.ignored_columns = sheet.ignored
                self._check_rows(sheet)
        except Unreadable as error:
            self._note(str(error))
        except OSError as error:
            self._note(f"it cannot be read: {error.strerror}.")
        if unseen := self._mistake_count - len(self._mistakes):
            self._mistakes.append(f"and {unseen:,} more.")
        if self._mistakes:
            raise ShopError("\n  ".join([f"Nothing was imported from {path}:", *self._mistakes]))

    def _check_rows(self, sheet: Sheet) -> None:
        numbers = Numbers(sheet.delimiter)
        readers = {"price": numbers.paisa, "stock": numbers.count}
        for row, cells in sheet.rows():
            try:
                by_column = sheet.by_column(cells)
            except ValueError as error:
                self._note(f"row {row}: {error}.")
                continue
            change, causes = _product(by_column, readers)
            if "sku" not in causes and (cause := self._keep(row, change.pop("sku"), change)):
                causes["sku"] = cause
            for column in filter(causes.__contains__, by_column):
                self._note(f"row {row}, {column}: {_shown(by_column[column])} {causes[column]}.")

    def _keep(self, row: int, sku: str, change: Change) -> str | None:
        """Returns why not, if the SKU is ambiguous or an earlier row is the same product."""
        twins = self._twins.get(sku.lower())
        if twins and sku not in twins:
            return f"could mean {' or '.join(twins)}: spell it as one of them"
        same = "SELECT row, sku FROM products WHERE sku = ? COLLATE NOCASE"
        for first, spelling in self._checked.execute(same, [sku]).fetchall():
            if spelling == sku:
                return f"is also in row {first}"
            if not twins:
                return f"is also in row {first}, as {spelling!r}: case does not tell SKUs apart"
        insert = "INSERT INTO products VALUES (?, ?, ?)"
        self._checked.execute(insert, (row, sku, orjson.dumps(change)))
        self.count += 1
        return None

    def _note(self, mistake: str) -> None:
        self._mistake_count += 1
        if self._mistake_count <= MAX_SHOWN:
            self._mistakes.append(mistake)


@contextmanager
def read(path: Path, twins: Iterable[str] = ()) -> Iterator[ProductFile]:
    """Raises ShopError, with the row, column and cause of each mistake.

    Two SKUs that differ only in case are a mistake, unless they are among the shop's `twins`.
    """
    with closing(sqlite3.connect("")) as checked:  # "" is a file that goes when it is closed
        products = ProductFile(checked, twins)
        products.load(path)
        yield products


def _product(
    cells: dict[str, str], readers: Mapping[str, Callable[[str], object]]
) -> tuple[Change, dict[str, str]]:
    """The fields of one row, and what is wrong with them by column."""
    change: Change = {}
    causes: dict[str, str] = {}
    for column, cell in cells.items():
        try:
            if column in ("sku", *NUMBERS):
                cell = cell.strip(INVISIBLE)
            if not cell and column in MAY_NOT_BE_EMPTY:
                raise ValueError("is empty")
            change[FIELD_OF.get(column, column)] = readers.get(column, texts.from_cell)(cell)
        except ValueError as error:
            causes[column] = str(error)
    try:
        change["sku"] = _Product.model_validate(change).sku
    except ValidationError as invalid:
        for each in invalid.errors():
            column = COLUMN_OF.get(field := str(each["loc"][0]), field)
            rule = each["msg"].removeprefix("Value error, ").removeprefix("String ")
            causes.setdefault(column, RULES.get(column, rule))
    return change, causes


def _shown(cell: str) -> str:
    """Short, and with nothing in it that a terminal would obey."""
    return repr(cell if len(cell) <= 40 else cell[:39] + "…") if cell else "the cell"
