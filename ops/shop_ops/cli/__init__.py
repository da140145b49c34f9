"""The `shop` command. Each module here has `commands` to add to it.

A package that is named in the `shop.commands` entry point adds commands in the same way, as the
lab does.

Every module is imported for every command, so each imports slow things inside its functions.
"""

import errno
import pkgutil
import sys
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path

import typer

from shop_chassis import open_files
from shop_ops import disk
from shop_ops.errors import ShopError
from shop_ops.home import Home


def application() -> typer.Typer:
    app = typer.Typer(
        name="shop",
        help="Run Bazarghar, break it, and check that nothing was lost. "
        "SHOP_HOME chooses the stack.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    plugins = [each.value for each in entry_points(group="shop.commands")]
    for package in map(import_module, [__name__, *plugins]):
        names = [module.name for module in pkgutil.iter_modules(package.__path__)]
        # `running` goes first, so that the help begins with `shop up`.
        for name in sorted(names, key=lambda name: name != "running"):
            app.add_typer(import_module(f"{package.__name__}.{name}").commands)
    return app


def main() -> None:
    open_files.raise_limit()  # for the load of drills and benchmarks, and for what it starts
    try:
        _require_own_venv()
        application()()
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
