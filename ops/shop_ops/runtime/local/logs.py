"""Read the ends of log files, and follow them."""

import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path


def tail(files: list[Path], lines: int, follow: bool) -> Iterator[str]:
    width = max((len(file.stem) for file in files), default=0)
    read_to = dict.fromkeys(files, 0)
    most: int | None = lines
    while True:
        for file in filter(Path.exists, files):
            with file.open(encoding="utf-8", errors="replace") as stream:
                rotated = file.stat().st_size < read_to[file]
                stream.seek(0 if rotated else read_to[file])
                label = f"{file.stem:{width}} | " if len(files) > 1 else ""
                yield from (label + line.rstrip() for line in deque(stream, most))
                read_to[file] = stream.tell()
        if not follow:
            return
        most = None
        time.sleep(0.2)
