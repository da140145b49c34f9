"""The `shop` command. Each module here has `commands` to add to it.

Every module is imported for every command, so each imports slow things inside its functions.
"""

import errno
import importlib
import pkgutil
import sys
from pathlib import Path

import typer

from shop_chassis import open_files
from shop_lab import disk
from shop_lab.errors import ShopError
from shop_lab.home import Home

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
        _require_own_venv()
        app()
    except ShopError as error:
        sys.exit(f"shop: {error}")
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        sys.exit(f"shop: Could not write {error.filename or 'a file'}: {error.strerror}.")
    finally:
        # Whatever a command reports then, such as a store that does not answer, this is why.
        if message := disk.shortage(Home()):
            print(f"shop: {message}", file=sys.stderr)


def _require_own_venv() -> None:
    """In a copied checkout, `.venv/bin/shop` still starts the original's Python and code."""
    venv = Path(sys.argv[0]).resolve().parent.parent
    if sys.argv[0] != "-c" and (venv / "pyvenv.cfg").exists() and not venv.samefile(sys.prefix):
        raise ShopError(
            f"{venv} is a copy of {sys.prefix}, and would run that shop. Run `make up`."
        )
