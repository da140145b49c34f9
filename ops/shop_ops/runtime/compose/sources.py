"""Which of the image's files a part runs, so that a change elsewhere does not restart it."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from shop_ops import project, topology

# Any mention counts, not only an import: taking in too much costs no more than a restart.
_MENTION = re.compile(rb"(?<![\w.])(shop import|shop\.\w+|shop_\w+)")
# Code that mentions one of these may use any file: ops and the lab find files by their path.
_ANYTHING = {"shop import", "shop_lab", "shop_ops"}


def of_image() -> list[Path]:
    admitted = re.findall(r"^!(.+)", (project.ROOT / ".dockerignore").read_text(), re.M)
    return _files(project.ROOT / name for name in ["Dockerfile", *admitted])


def of_command(command: list[str]) -> list[Path]:
    """For `python -m PACKAGE`, this leaves out the packages that it never reaches."""
    packages, package = _packages(), (topology.module_of(command) or "").partition(".")[0]
    if package not in packages.keys() - _ANYTHING:
        return of_image()
    reached, unread = set(), {"shop_chassis", package}
    while unread:
        reached |= unread
        code = (
            file for name in unread for file in _files([packages[name]]) if file.suffix == ".py"
        )
        named = {name.decode() for file in code for name in _MENTION.findall(file.read_bytes())}
        if named & _ANYTHING:
            return of_image()
        unread = (named & packages.keys()) - reached
    others = [packages[name] for name in packages.keys() - reached]
    others += [project.ROOT / "docker-compose.yml", project.ROOT / "deploy/kubernetes"]
    unused = set(_files(others)) | set(project.ROOT.glob("services/*/*.md"))
    return [file for file in of_image() if file not in unused]


def digest(files: list[Path]) -> str:
    whole = hashlib.sha256()
    for file in files:
        whole.update(bytes(file.relative_to(project.ROOT)) + b"\0" + file.read_bytes())
    return whole.hexdigest()[:12]


def _packages() -> dict[str, Path]:
    root = project.ROOT
    return {
        **{each.name: each for each in root.glob("[!.]*/shop_*")},
        **{each.name: each for each in root.glob("services/*/shop_*")},
        **{f"shop.{each.name}": each for each in root.glob("proto/shop/*/")},
    }


def _files(tops: Iterable[Path]) -> list[Path]:
    found = (file for top in tops for file in sorted([top, *top.rglob("*")]))
    return [file for file in found if file.is_file() and file.parent.name != "__pycache__"]
