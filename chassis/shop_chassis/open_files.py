"""The limit on open files, which every connection counts against.

A container starts with a soft limit of 1,024, and a shell on macOS with 256. A process may raise
its own as far as the hard limit, and its children inherit that.
"""

import resource

WANTED = 65_536
# macOS calls its hard limit infinite, but may refuse a soft limit above OPEN_MAX.
OPEN_MAX = 10_240


def raise_limit() -> int:
    """Returns the limit that now holds."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return WANTED
    limit = max(soft, OPEN_MAX if hard == resource.RLIM_INFINITY else min(hard, WANTED))
    resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))
    return limit
