"""What the official PostgreSQL image does before it starts the server."""

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from shop_ops.errors import ShopError
from shop_ops.home import Home
from shop_ops.runtime.local import processes
from shop_ops.runtime.local.launch import DATA
from shop_ops.runtime.local.plans import LOCALE, SYSTEM_PATH, Plan
from shop_ops.runtime.local.programs import program
from shop_ops.topology import Part

# The cluster gets its real name last, so an interrupted start leaves only a draft to throw away.
_SCRIPT = """
    set -e
    printf %s "$PASSWORD" > "$1/password"
    "$BIN/initdb" -D "$1/draft" -U postgres -A scram-sha-256 --pwfile "$1/password" $OPTIONS
    rm "$1/password"
    echo "CREATE DATABASE $DATABASE" | "$BIN/postgres" --single -D "$1/draft" postgres
    mv "$1/draft" "$1/data"
"""


def unlock(home: Home) -> None:
    """Remove the lock file of a server that is gone.

    PostgreSQL will not start if the file is empty, or if any process has the number in it. Without
    the file it still notices a process that is left of the old server, by their shared memory.
    """
    if not processes.find(home, "postgres-1"):
        (home.path / "postgres/data/postmaster.pid").unlink(missing_ok=True)


def initdb_options(part: Part, locale: str) -> str:
    """The entry's options, with `locale` in the place of C.UTF-8.

    Text is still sorted by code point. PostgreSQL's builtin C.UTF-8 would not do: pg_trgm asks the
    system's locale what a letter is, and under plain C it finds no trigram in a Bengali word.
    """
    stated = part.environment["POSTGRES_INITDB_ARGS"]
    return stated.replace("--locale=C.UTF-8", f"--locale={locale} --lc-collate=C")


def create(folder: Path, part: Part, password: str, run: Callable[[str, Plan], None]) -> None:
    if os.geteuid() == 0 and sys.platform != "linux":  # `launch` needs /proc to run it as nobody
        raise ShopError("PostgreSQL refuses to run as root. Start the shop without sudo.")
    if (folder / "data").exists():
        return
    shutil.rmtree(folder / "draft", ignore_errors=True)
    environment = {
        "PATH": SYSTEM_PATH,
        "LANG": LOCALE,
        "BIN": str(Path(program("initdb")).parent),
        "PASSWORD": password,
        "OPTIONS": initdb_options(part, LOCALE),
        "DATABASE": part.environment["POSTGRES_DB"],
    }
    arguments = ["/bin/sh", "-c", _SCRIPT, "initdb", DATA]
    run("initdb", Plan(arguments, environment, str(folder), refuses_root=True))
