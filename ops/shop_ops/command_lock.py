"""One command at a time may change a stack's instances. Another waits, and says for what.

The lock is the kernel's, so it dies with its holder. It is reentrant, since one such command may
be made of others, as `restore` is of `up`. A fault takes no lock, and so can hit a roll.
"""

import fcntl
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from shop_ops import topology
from shop_ops.home import Home
from shop_ops.monolith import layout

_held: set[tuple[Path, int]] = set()  # the lock file, and the thread that holds it


@contextmanager
def exclusive(home: Home, command: str) -> Iterator[None]:
    path = home.folder("locks") / "up"
    mine = path, threading.get_ident()
    if mine in _held:
        yield
        return
    with path.open("a+") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            holder = path.read_text() or "another command"
            print(f"Waiting for {holder} to finish.", file=sys.stderr, flush=True)
            fcntl.flock(file, fcntl.LOCK_EX)
        file.truncate(0)
        with suppress(OSError):  # `shop down` must work on a full disk
            os.write(file.fileno(), f"`shop {command}` (pid {os.getpid()})".encode())
        _held.add(mine)
        try:
            if layout.is_monolith(home):  # the command before may have made it one
                topology.enable_monolith()
            yield
        finally:
            _held.remove(mine)
