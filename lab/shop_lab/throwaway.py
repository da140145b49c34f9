"""A stack of its own for an experiment, so that the user's shop and data are safe."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from shop_lab.home import Home
from shop_lab.stack import Stack


@contextmanager
def throwaway_stack() -> Iterator[Stack]:
    """Not started yet. It is stopped and deleted however the experiment ends."""
    with tempfile.TemporaryDirectory(prefix="bazarghar-") as folder:
        stack = Stack(Home(Path(folder)))
        try:
            yield stack
        finally:
            stack.down()
