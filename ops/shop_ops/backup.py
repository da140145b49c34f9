"""Back up every schema as of one instant, and put such a backup in the place of the shop's data.

Postgres holds all the data, the simulated provider's ledger included, so one snapshot has each
order, its charge and its events at the same step. Work that was in flight resumes from there, as
after a crash. Redis is not saved: the outboxes fill its streams again.
"""

import os
import subprocess
from pathlib import Path
from typing import IO

from redis import Redis

from shop_ops import topology
from shop_ops.command_lock import exclusive
from shop_ops.errors import ShopError
from shop_ops.home import draft_of
from shop_ops.runtime import Progress
from shop_ops.stack import Stack

LIVE, DRAFT, REPLACED = "shop", "shop_restoring", "shop_replaced"  # databases
SIGNATURE = b"PGDMP"  # how pg_dump's own format begins


def back_up(stack: Stack, file: Path, database: str = LIVE) -> None:
    """The file appears whole or not at all. No request waits for it."""
    if not stack.runtime.is_ready(stack.instances.find("postgres")[0]):
        raise ShopError("Postgres is not ready. `shop start postgres` brings it back.")
    if database == REPLACED and not _exists(stack, REPLACED):
        raise ShopError("No restore has replaced this shop's data.")
    try:
        if file.exists() and not (file.is_file() and _start_of(file) in (SIGNATURE, b"")):
            raise ShopError(f"{file} exists and is not a backup. Choose another name.")
        # The draft is private, since it holds customers' addresses and password hashes.
        with draft_of(file) as draft, draft.open("wb") as out:
            _run(stack, "audit", database, "pg_dump", "--format=custom", stdout=out)
    except OSError as error:
        raise ShopError(f"Cannot write {file}: {error.strerror}.") from None


def restore(stack: Stack, file: Path, progress: Progress = lambda _: None) -> None:
    """The shop serves on while the file is read, so a bad file costs neither data nor uptime."""
    if _start_of(file) != SIGNATURE:
        raise ShopError(f"{file} is not a backup that `shop backup` wrote.")
    with exclusive(stack.home, "restore"):
        stack.up(progress=progress, only=["init"])
        progress(f"Reading {file}")
        _load_draft(stack, file)
        progress("Stopping the services")
        ours = [each for each in stack.runtime.instances() if topology.parts()[each.part].is_python]
        stack.runtime.stop(*(each.name for each in ours))
        # Redis first. Emptied, it is harmless to either database; left full, it would deliver
        # events of orders that the backup has never heard of.
        with Redis.from_url(stack.redis_url(), socket_timeout=60) as redis:
            redis.flushall()
        _swap(stack)
        stack.up(progress=progress)


def _load_draft(stack: Stack, file: Path) -> None:
    drop = f"DROP DATABASE IF EXISTS {DRAFT} WITH (FORCE)"
    _sql(stack, "postgres", drop, f"CREATE DATABASE {DRAFT}")
    try:
        with file.open("rb") as backup:
            _run(stack, "postgres", DRAFT, "pg_restore", "--single-transaction", stdin=backup)
        found = _sql(
            stack, DRAFT, "SELECT schemaname FROM pg_tables WHERE tablename = 'migrations'"
        )
        if not topology.parts().keys() & set(found.split()):
            raise ShopError("It holds none of the shop's schemas.")
        _sql(stack, DRAFT, "ANALYZE")
    except ShopError as error:
        _sql(stack, "postgres", drop)
        raise ShopError(f"{file} cannot be restored, and the data is as it was. {error}") from None


def _swap(stack: Stack) -> None:
    """Statements in one string are one transaction, so there is always one live database."""
    _sql(
        stack,
        "postgres",
        f"DROP DATABASE IF EXISTS {REPLACED} WITH (FORCE)",
        f"""SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{LIVE}';
            ALTER DATABASE {LIVE} RENAME TO {REPLACED};
            ALTER DATABASE {DRAFT} RENAME TO {LIVE}""",
    )


def _exists(stack: Stack, database: str) -> bool:
    return database in _sql(stack, "postgres", "SELECT datname FROM pg_database").split()


def _sql(stack: Stack, database: str, *commands: str) -> str:
    options = "--no-psqlrc", "--tuples-only", "--set=ON_ERROR_STOP=1"
    arguments = *options, *(f"--command={each}" for each in commands)
    return _run(stack, "postgres", database, "psql", *arguments)


def _run(
    stack: Stack,
    role: str,
    database: str,
    program: str,
    *arguments: str,
    stdin: IO[bytes] | int = subprocess.DEVNULL,
    stdout: IO[bytes] | int = subprocess.PIPE,
) -> str:
    """One of Postgres's own programs, of the server's version."""
    command = [*stack.runtime.postgres_program(program), "-U", role, "-d", database, *arguments]
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PG")}
    environment["PGPASSWORD"] = stack.runtime.secret(f"{role}_password")
    done = subprocess.run(
        command, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE, env=environment
    )
    if done.returncode:
        raise ShopError(done.stderr.decode(errors="replace").strip()[:1000] or f"{program} failed.")
    return (done.stdout or b"").decode()


def _start_of(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            return stream.read(len(SIGNATURE))
    except OSError as error:
        raise ShopError(f"Cannot read {file}: {error.strerror}.") from None
