"""PostgreSQL, Redis, Caddy and Mailpit from conda-forge, installed once for all stacks."""

import asyncio
import hashlib
import os
import shutil
from pathlib import Path

import platformdirs

from shop_ops.errors import ShopError
from shop_ops.home import locked
from shop_ops.runtime import Progress

PACKAGES = ("postgresql 18.*", "redis-server 8.8.*", "caddy 2.11.*", "mailpit 1.30.*")


def folder(packages: tuple[str, ...] = PACKAGES) -> Path:
    # Root runs PostgreSQL as nobody, who cannot see into root's own cache.
    cache = platformdirs.site_cache_path if os.geteuid() == 0 else platformdirs.user_cache_path
    return cache("bazarghar") / hashlib.sha256(repr(packages).encode()).hexdigest()[:12]


def program(name: str) -> str:
    return str(folder() / "bin" / name)


def install(progress: Progress, packages: tuple[str, ...] = PACKAGES) -> Path:
    """Returns the folder that holds the programs."""
    prefix = folder(packages)
    complete = prefix / ".complete"
    if complete.exists():
        return prefix / "bin"
    umask = os.umask(0o022)
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with locked(prefix.with_suffix(".lock")):
            if not complete.exists():
                progress(f"Downloading {', '.join(p.split()[0] for p in packages)}, once")
                shutil.rmtree(prefix, ignore_errors=True)
                asyncio.run(_download(packages, prefix))
                os.sync()  # so that a power cut cannot leave the mark without the programs
                complete.touch()
    finally:
        os.umask(umask)
    return prefix / "bin"


async def _download(packages: tuple[str, ...], prefix: Path) -> None:
    import rattler  # slow to import, and needed once

    try:
        system = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], packages, virtual_packages=system)
        await rattler.install(records, prefix, prefix.parent / "packages", show_progress=False)
    except Exception as error:  # rattler's errors share no base class
        raise ShopError(f"Could not install from conda-forge: {error}") from error
