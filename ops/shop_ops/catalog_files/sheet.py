"""A CSV file as rows under a header, whichever program saved it.

Rows are numbered as a spreadsheet shows them: a cell with line breaks in it is still one row.
"""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import webencodings

from shop_ops.catalog_files.columns import NUMBERS, OPTIONAL, REQUIRED, column_of
from shop_ops.errors import ShopError

DELIMITERS = ",;\t|"
HEADER_WITHIN = 20  # rows. A title or a `sep=` line may come first.
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how .xlsx, .ods and .xls files start

_DIGITS = re.compile(r"\d+(\.\d+)?")


class Unreadable(ShopError):
    """A mistake that hides everything after it."""


class Sheet:
    def __init__(self, text: IO[str]) -> None:
        self._text = text
        self._header_row, self.delimiter, self._headings = self._find_header()
        self._columns = [column_of(each) for each in self._headings]
        self._check_header()
        pairs = zip(self._headings, self._columns, strict=True)
        self.ignored = [heading for heading, column in pairs if heading and not column]

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Every row that may hold a product, with its number."""
        number = 0
        try:
            for number, cells in self._read(self.delimiter, strict=True):
                least = 1 if number > self._header_row else len(REQUIRED)  # fewer make a title
                if len(cells) - cells.count("") >= least and cells != self._headings:
                    yield number, cells
        except csv.Error as error:
            raise Unreadable(
                f"row {number + 1}: a quoted cell is not closed, or goes on after its closing "
                f"quote ({error}). Inside quotes, write a quote twice."
            ) from None

    def by_column(self, cells: list[str]) -> dict[str, str]:
        """Raises ValueError if the cells seem to have slipped out of their columns."""
        width = len(self._columns)
        padded = cells + [""] * (width - len(cells))
        for place, cell in enumerate(cells):
            column = self._columns[place] if place < width else None
            if cell and (place >= width or (place and not self._headings[place])):
                raise ValueError(
                    f"cell {place + 1} has no heading. Put quotes around a value that holds "
                    f"{self.delimiter!r}"
                )
            if (column in OPTIONAL or len(cells) != width) and self._splits_number(cells, place):
                raise ValueError(
                    f"cell {place + 1} seems to be the rest of a number. Put quotes around a "
                    "number that holds ','"
                )
            if column in REQUIRED and "\n" in cell and cell.count(self.delimiter) >= width - 1:
                raise ValueError(f"a quote in {column} is not closed, so it takes in the next row")
        return {column: cell for column, cell in zip(self._columns, padded, strict=False) if column}

    def _splits_number(self, cells: list[str], place: int) -> bool:
        """An unquoted 1,250 is two cells, which pushes a number into the text column after."""
        return (
            self.delimiter == ","
            and 0 < place < len(self._columns)
            and self._columns[place - 1] in NUMBERS
            and self._columns[place] not in NUMBERS
            and bool(_DIGITS.fullmatch(cells[place]))
        )

    def _read(self, delimiter: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
        self._text.seek(0)
        rows = csv.reader(self._text, delimiter=delimiter, skipinitialspace=True, strict=strict)
        for number, row in enumerate(rows, start=1):
            if row:  # joined files have a byte order mark in the middle, and DOS ends with Ctrl-Z
                row[0] = row[0].lstrip("\ufeff\x1a")
                yield number, [cell.strip() for cell in row]

    def _find_header(self) -> tuple[int, str, list[str]]:
        """The row, and the delimiter, that give the most known headings."""
        candidates: list[tuple[int, str, list[str]]] = [(1, ",", [])]
        for delimiter in DELIMITERS:
            with suppress(csv.Error):  # under the right delimiter, `rows` reports it
                for number, cells in islice(self._read(delimiter, strict=False), HEADER_WITHIN):
                    candidates.append((number, delimiter, cells))
        return max(candidates, key=lambda each: len(set(map(column_of, each[2])) - {None}))

    def _check_header(self) -> None:
        where = f"row {self._header_row}"
        if not any(self._columns):
            raise Unreadable(
                f"{where}: there is no header. The file must be CSV in UTF-8, and start with: "
                + ",".join(REQUIRED)
            )
        if missing := [each for each in REQUIRED if each not in self._columns]:
            raise Unreadable(
                f"{where}: the header has no column for {' or '.join(missing)}. It needs "
                f"{', '.join(REQUIRED)}, with the price in taka."
            )
        for column in REQUIRED + OPTIONAL:
            if len(same := [each for each in self._headings if column_of(each) == column]) > 1:
                raise Unreadable(f"{where}: {same[0]!r} and {same[1]!r} both name the {column}.")


@contextmanager
def open_sheet(path: Path) -> Iterator[Sheet]:
    with path.open("rb") as file, TemporaryFile("w+", encoding="utf-8") as text:
        if file.peek().startswith(WORKBOOKS):
            raise Unreadable("it is a workbook or a zip file, not CSV. Save it as CSV UTF-8.")
        # UTF-8, or what a byte order mark says. A bad byte becomes U+FFFD, found cell by cell.
        chunks, _ = webencodings.iter_decode(iter(partial(file.read, 1 << 16), b""), "utf-8")
        text.writelines(chunks)
        yield Sheet(text)
