"""Renew the certificates that are near their end. The argument is the folder /secrets/keys.

The `renewer` container runs this, or on the local runtime the agent. Each process notices its new
file by itself. The key stays the same, so no process can read a pair that does not match.
"""

import sys
from pathlib import Path

from shop_chassis import certificate_authority
from shop_ops.home import locked, write_atomically


def renew(originals: Path) -> None:
    root = originals.parent
    with locked(originals):  # a start may renew at the same moment
        for issued in sorted(set(originals.glob("[!.]*.pem")) - {originals / "ca.pem"}):
            if certificate_authority.due_for_renewal(issued.read_bytes()):
                key, authority_key = issued.with_suffix(".key"), originals / "ca.key"
                new = certificate_authority.issue(
                    issued.stem, key.read_bytes(), authority_key.read_bytes()
                )
                write_atomically(issued, new)
                print(f"Renewed the certificate of {issued.stem}.")
            # The service's own copy, and the one that the monolith holds for it.
            for copy in [*root.glob(f"{issued.stem}/cert.pem"), *root.glob(f"*/{issued.name}")]:
                if copy.read_bytes() != issued.read_bytes():
                    write_atomically(copy, issued.read_bytes(), copy.stat().st_uid)


if __name__ == "__main__":
    renew(Path(sys.argv[1]))
