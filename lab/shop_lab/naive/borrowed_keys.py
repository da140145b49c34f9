"""The monolith, for a stack that was set up as separate services, so it reads every secret."""

from pathlib import Path

from shop_chassis.lifecycle import run
from shop_chassis.service import Service
from shop_ops import topology
from shop_ops.monolith.__main__ import wire


class Borrower(Service):
    def secret_file(self, name: str) -> Path:
        return self.settings.secrets / "keys" / name


if __name__ == "__main__":
    run(topology.MONOLITH, wire, Borrower)
