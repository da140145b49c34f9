"""Renew the certificates that are near their end: `python -m shop_lab.setup.renewal /secrets/keys`.

The `renewer` container runs this, or on the local runtime the agent. Each process notices its new
file by itself. The key stays the same, so no process can read a pair that does not match.
"""

import fcntl
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from shop_lab.home import write_whole
from shop_lab.setup import certificates


def renew(originals: Path) -> None:
    root = originals.parent
    with _locked(originals):
        for issued in sorted(set(originals.glob("[!.]*.pem")) - {originals / "ca.pem"}):
            if certificates.due_for_renewal(issued.read_bytes()):
                key, authority_key = issued.with_suffix(".key"), originals / "ca.key"
                new = certificates.issue(issued.stem, key.read_bytes(), authority_key.read_bytes())
                write_whole(issued, new)
                print(f"Renewed the certificate of {issued.stem}.")
            # The service's own copy, and the one that the monolith holds for it.
            for copy in [*root.glob(f"{issued.stem}/cert.pem"), *root.glob(f"*/{issued.name}")]:
                if copy.read_bytes() != issued.read_bytes():
                    write_whole(copy, issued.read_bytes(), copy.stat().st_uid)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """A start may renew at the same moment."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


if __name__ == "__main__":
    renew(Path(sys.argv[1]))
