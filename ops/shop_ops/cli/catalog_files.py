"""`shop import` and `shop export`."""

import sys
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from shop_ops.errors import ShopError
from shop_ops.home import Home
from shop_ops.stack import Stack

commands = Typer()


@commands.command("import")
def import_products(
    file: Annotated[Path, Argument(help="CSV with sku, name, category, price (taka) and stock.")],
    set_stock: Annotated[
        bool, Option("--set-stock", help="Also set the stock of products that exist.")
    ] = False,
    restart: Annotated[
        bool, Option("--restart", help="With --set-stock: do not resume an unfinished import.")
    ] = False,
    check: Annotated[bool, Option("--check", help="Only check the file.")] = False,
) -> None:
    """Add or update products from a CSV file. The whole file is checked first."""
    from rich.console import Console
    from rich.progress import track

    from shop_ops.catalog_files.client import signed_in
    from shop_ops.catalog_files.reading import read
    from shop_ops.catalog_files.upload import resumable_run, upload

    with ExitStack() as opened:
        try:
            stack = _running()
            shop = opened.enter_context(signed_in(stack.url("shop"), stack.staff()))
            twins = shop.call("GET", "/staff/sku-twins")["skus"]
        except ShopError:
            if not check:
                raise
            twins = []  # all else can be checked without a shop
        products = opened.enter_context(read(file, twins))
        if products.ignored_columns:
            ignored = ", ".join(map(repr, products.ignored_columns))
            print(f"Ignored columns: {ignored}.", file=sys.stderr)
        if check:
            print(f"{_products(products.count)}, and no mistakes.")
            return
        console = Console(stderr=True)
        tracked = track(
            products,
            "Importing",
            products.count,
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
        # Running it again must not bring back the units that have sold since the first try.
        resumable = resumable_run(Home(), file, products, restart=restart)
        with resumable if set_stock else nullcontext("") as run:
            try:
                upload(shop, tracked, keep_stock=not set_stock, run=run)
            except ShopError as error:
                raise ShopError(f"{error} The import is unfinished: run it again.") from None
    print(f"Imported {_products(products.count)}.")
    if not set_stock:
        print("Any that existed kept their stock. --set-stock takes it from the file.")


@commands.command("export")
def export_products(
    file: Annotated[Path | None, Argument(help="Standard output if left out.")] = None,
) -> None:
    """Write every product as CSV, in the format that `shop import` reads."""
    from shop_ops.catalog_files.client import signed_in
    from shop_ops.catalog_files.writing import atomic_file, atomic_stream, download, write

    if file == Path("-"):
        file = None
    if file and file.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise ShopError(f"The export is CSV, so name it {file.with_suffix('.csv')}.")
    stack = _running()
    try:
        with (
            atomic_file(file) if file else atomic_stream(sys.stdout.buffer) as output,
            signed_in(stack.url("shop"), stack.staff()) as client,
        ):
            count = write(download(client), output)
    except BrokenPipeError:
        raise  # as with `| head`: typer ends quietly
    except OSError as error:
        raise ShopError(f"Cannot write {file or 'the export'}: {error.strerror}.") from None
    except ShopError as error:
        raise ShopError(f"{error} Nothing was written.") from None
    if file:
        print(f"Exported {_products(count)} to {file}.", file=sys.stderr)


def _running() -> Stack:
    stack = Stack()
    stack.instances.find("edge")  # says at once if the shop is down
    return stack


def _products(count: int) -> str:
    return "1 product" if count == 1 else f"{count:,} products"
