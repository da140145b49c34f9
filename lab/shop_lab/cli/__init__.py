"""The `shop` command. Each module here has `commands` to add to it.

Every module is imported for every command, so each imports slow things inside its functions.
"""

import importlib
import pkgutil
import sys

import typer

from shop_chassis import open_files
from shop_lab.errors import ShopError

app = typer.Typer(
    name="shop",
    help="Run Bazarghar, break it, and check that nothing was lost. SHOP_HOME chooses the stack.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
# `running` goes first, so that the help begins with `shop up`.
for module in sorted(pkgutil.iter_modules(__path__), key=lambda each: each.name != "running"):
    app.add_typer(importlib.import_module(f"{__name__}.{module.name}").commands)


def main() -> None:
    open_files.raise_limit()  # for the load of drills and benchmarks, and for what it starts
    try:
        app()
    except ShopError as error:
        print(f"shop: {error}", file=sys.stderr)
        sys.exit(1)
