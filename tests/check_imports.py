"""Run import-linter. The contracts are made from the folders, so a new service is covered too."""

import sys
import tempfile
from configparser import ConfigParser
from pathlib import Path

from importlinter.cli import lint_imports

ROOT = Path(__file__).parents[1]
SERVICES = ["shop_gateway", *sorted(each.name for each in ROOT.glob("services/*/shop_*"))]
LAYERS = [["shop_lab"], ["shop_ops"], ["shop_simulators"], SERVICES, ["shop_chassis"]]
DOMAINS = [f"{file.parent.name}.domain" for file in ROOT.glob("services/*/shop_*/domain.py")]
IO = ["asyncpg", "fastapi", "grpc", "httpx", "redis", "shop"]


def forbid(name, sources, imports):
    modules = {"source_modules": "\n".join(sources), "forbidden_modules": "\n".join(imports)}
    return {"name": name, "type": "forbidden", **modules}


CONTRACTS = [
    {
        "name": "Imports point down, and no service imports another",
        "type": "layers",
        "layers": "\n".join(" | ".join(layer) for layer in LAYERS),
    },
    forbid("The chassis knows no contract", ["shop_chassis"], ["shop"]),
    forbid("A domain does no I/O", DOMAINS, IO),
]

if __name__ == "__main__":
    config = ConfigParser()
    config["importlinter"] = {
        "root_packages": "\n".join(package for layer in LAYERS for package in layer),
        "include_external_packages": "true",
    }
    for number, contract in enumerate(CONTRACTS):
        config[f"importlinter:contract:{number}"] = contract
    with tempfile.NamedTemporaryFile("w", suffix=".ini") as file:
        config.write(file)
        file.flush()
        sys.exit(lint_imports(file.name, no_cache=True, no_logo=True))
