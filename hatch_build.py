"""Finds the packages of the one distribution, so that a new service needs no entry anywhere."""

import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SOURCES = ("chassis", "gateway", "lab", "ops", "proto", "services/*", "simulators")
# What an installed `shop` reads at run time. With SOURCES, it is also what the image is built from.
PROJECT_FILES = (
    "docker-compose.yml",
    "Dockerfile",
    ".dockerignore",
    "requirements-image.lock",
    "deploy",
    "loadtests",
)


class Packages(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        sources = sorted(folder for pattern in SOURCES for folder in root.glob(pattern))
        if version == "editable":
            self._scratch = tempfile.TemporaryDirectory()
            paths = Path(self._scratch.name, "bazarghar.pth")
            paths.write_text("".join(f"{folder}\n" for folder in sources))
            build_data["force_include_editable"] = {str(paths): paths.name}
            return
        packages = [package for folder in sources for package in folder.glob("shop*")]
        kept = [*sources, *(path for name in PROJECT_FILES for path in root.glob(name))]
        build_data["force_include"] = {
            **{str(package): package.name for package in packages},
            **{str(path): f"shop_ops/project_files/{path.relative_to(root)}" for path in kept},
        }
