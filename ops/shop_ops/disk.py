"""Say when a home's disk is full, since what fails then seldom names that cause."""

import os

from shop_ops.home import Home

MIB = 2**20
MIN_FREE = 16 * MIB  # PostgreSQL stops when it cannot add a WAL segment of this size


def shortage(home: Home) -> str | None:
    """A message for the user, if there is too little room for the shop to work."""
    nearest = next(each for each in (home.path, *home.path.parents) if each.exists())
    disk = os.statvfs(nearest)
    # Some blocks are kept for root. A file system that sets no limit reports a total of 0.
    free = (disk.f_bfree if os.geteuid() == 0 else disk.f_bavail) * disk.f_frsize
    if disk.f_blocks and free < MIN_FREE:
        left = f"{free // MIB} MiB free"
    elif disk.f_files and not disk.f_ffree:
        left = "no inodes left"
    else:
        return None
    return (
        f"The disk that holds {home.path} is full ({left}). Free some space. "
        "A running shop then recovers by itself."
    )
