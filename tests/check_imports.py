"""Run import-linter. The contracts are made from the folders, so a new service is covered too."""

import sys
import tempfile
from configparser import ConfigParser
from pathlib import Path

from importlinter.cli import lint_imports

ROOT = Path(__file__).parents[1]
SERVICES = sorted(package.name for package in ROOT.glob("services/*/shop_*"))
DOMAINS = [f"{file.parent.name}.domain" for file in ROOT.glob("services/*/shop_*/domain.py")]
IO = ["asyncpg", "fastapi", "grpc", "httpx", "redis", "shop"]

config = ConfigParser()
config["importlinter"] = {
    "root_packages": "\n".join(["shop_chassis", "shop_gateway", "shop_lab", *SERVICES]),
    "include_external_packages": "true",
}
config["importlinter:contract:layers"] = {
    "name": "Services import the chassis, never each other or the lab",
    "type": "layers",
    "layers": f"shop_lab\n{' | '.join(['shop_gateway', *SERVICES])}\nshop_chassis",
}
config["importlinter:contract:chassis"] = {
    "name": "The chassis knows no contract",
    "type": "forbidden",
    "source_modules": "shop_chassis",
    "forbidden_modules": "shop",
}
config["importlinter:contract:domains"] = {
    "name": "A domain does no I/O",
    "type": "forbidden",
    "source_modules": "\n".join(DOMAINS),
    "forbidden_modules": "\n".join(IO),
}

if __name__ == "__main__":
    with tempfile.NamedTemporaryFile("w", suffix=".ini") as file:
        config.write(file)
        file.flush()
        sys.exit(lint_imports(file.name, no_cache=True, no_logo=True))
