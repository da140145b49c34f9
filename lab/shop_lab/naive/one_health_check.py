"""Any service, named as the argument, with one health check behind both /live and /ready."""

import importlib
import sys

from shop_chassis.lifecycle import run
from shop_chassis.service import Service
from shop_chassis.settings import Settings


class OneHealthCheck(Service):
    def __init__(self, name: str, settings: Settings) -> None:
        super().__init__(name, settings)
        self.probes.checks["/live"] = self.is_ready  # so it fails whenever Postgres does


if __name__ == "__main__":
    name = sys.argv[1]
    run(name, importlib.import_module(f"shop_{name}.__main__").wire, OneHealthCheck)
