"""Each shopper keeps connections open, and each connection counts as an open file.

This package needs nothing but locust, so it cannot use `shop_chassis.open_files`.
"""

import errno
import resource

OUT_OF_FILES = "out of files"  # its key in the counts


def raise_limit() -> None:
    """Locust asks for 10,000, and so gets nothing where the hard limit is lower."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard != resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65_536)), hard))


def ran_out(error: object) -> bool:
    return isinstance(error, OSError) and error.errno == errno.EMFILE


def explanation() -> str:
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return (
        f"the load generator reached its own limit of {limit:,} open files, so this run says "
        "nothing about the shop. Raise `ulimit -Hn`, lower the rate, or add --processes"
    )
