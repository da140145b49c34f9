"""The `docker` command, with its failures as messages."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from shop_ops.errors import ShopError

OLDEST_COMPOSE = (2, 24, 4)  # the first to understand `!override`
ANSWER_TIMEOUT = 15  # seconds


class DockerFailed(ShopError):
    @property
    def cause(self) -> str:
        return str(self).splitlines()[-1]


def run(*arguments: str | Path, limit: float | None = None) -> str:
    return output(*arguments, limit=limit).decode()


def output(*arguments: str | Path, limit: float | None = None, harmless: str = "") -> bytes:
    """A failure that says nothing but `harmless`, a regular expression, is no failure."""
    try:
        done = subprocess.run(
            ["docker", *arguments], stdin=subprocess.DEVNULL, capture_output=True, timeout=limit
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise DockerFailed(f"`docker {arguments[0]}` failed:\n{error}") from None
    complaints = done.stderr.decode(errors="replace").strip().splitlines()
    excused = harmless and complaints and all(re.search(harmless, each) for each in complaints)
    if done.returncode and not excused:
        said = done.stdout.decode(errors="replace").splitlines() + complaints
        raise DockerFailed("\n".join([f"`docker {arguments[0]}` failed:", *said[-20:]]))
    return done.stdout


def inspect(containers: list[str]) -> dict[str, dict[str, Any]]:
    """The state of those that exist."""
    if not containers:
        return {}
    found = output("container", "inspect", *containers, harmless="(?i)no such container")
    return {each["Name"].removeprefix("/"): each["State"] for each in json.loads(found)}


def why_unusable() -> str | None:
    """Why Compose cannot be used here, if it cannot."""
    if not shutil.which("docker"):
        return "Docker is not installed"
    try:
        version = run("compose", "version", "--short", limit=ANSWER_TIMEOUT).strip()
    except DockerFailed:
        return "Docker has no `compose` command"
    numbers = tuple(map(int, re.findall(r"\d+", version)))  # none in a build that says "dev"
    if numbers and numbers < OLDEST_COMPOSE:
        return f"Compose {version} is older than {'.'.join(map(str, OLDEST_COMPOSE))}"
    try:
        run("ps", "--quiet", limit=ANSWER_TIMEOUT)
    except DockerFailed as error:
        denied = "permission denied" in str(error)
        return "This user may not use Docker" if denied else "No Docker engine answers"
    return None
