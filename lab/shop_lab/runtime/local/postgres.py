"""What the official PostgreSQL image does before it starts the server."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from shop_lab.runtime.local.launch import DATA
from shop_lab.runtime.local.plans import Plan
from shop_lab.runtime.local.programs import program
from shop_lab.topology import Part

# The cluster gets its real name last, so an interrupted start leaves only a draft to throw away.
_SCRIPT = """
    set -e
    printf %s "$PASSWORD" > "$1/password"
    "$BIN/initdb" -D "$1/draft" -U postgres -A scram-sha-256 --pwfile "$1/password" $OPTIONS
    rm "$1/password"
    echo "CREATE DATABASE $DATABASE" | "$BIN/postgres" --single -D "$1/draft" postgres
    mv "$1/draft" "$1/data"
"""


def unlock(folder: Path) -> None:
    """PostgreSQL takes a killed server for a live one until it is reaped, which may be late."""
    lock = folder / "data/postmaster.pid"
    with suppress(FileNotFoundError, ValueError, psutil.NoSuchProcess):
        holder = psutil.Process(int(lock.read_text().partition("\n")[0]))
        if holder.status() == psutil.STATUS_ZOMBIE:
            lock.unlink()


def create(folder: Path, part: Part, password: str, run: Callable[[str, Plan], None]) -> None:
    if (folder / "data").exists():
        return
    shutil.rmtree(folder / "draft", ignore_errors=True)
    environment = {
        "PATH": "/usr/bin:/bin",
        "BIN": str(Path(program("initdb")).parent),
        "PASSWORD": password,
        "OPTIONS": part.environment["POSTGRES_INITDB_ARGS"],
        "DATABASE": part.environment["POSTGRES_DB"],
    }
    arguments = ["/bin/sh", "-c", _SCRIPT, "initdb", DATA]
    run("initdb", Plan(arguments, environment, str(folder), refuses_root=True))
