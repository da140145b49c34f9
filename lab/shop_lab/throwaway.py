"""A temporary stack for a drill or a benchmark, so that the user's shop and data are safe."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from shop_lab import throwaway_cleanup
from shop_ops.home import Home
from shop_ops.stack import Stack


@contextmanager
def throwaway_stack() -> Iterator[Stack]:
    """The caller starts it. It is stopped and deleted however the block ends."""
    folder = tempfile.mkdtemp(prefix="bazarghar-throwaway-")
    command = [sys.executable, "-P", "-m", throwaway_cleanup.__name__, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as cleaner:
        try:
            yield Stack(Home(Path(folder)))
        finally:
            cleaner.communicate()  # closes the pipe, and waits until the stack is gone
