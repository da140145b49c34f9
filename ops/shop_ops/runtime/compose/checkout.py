"""`shop` and plain `docker compose`, used in the same checkout."""

from pathlib import Path

from shop_ops import project
from shop_ops.runtime.compose import docker

# Compose reads a file of this name unasked, so `docker compose kill pricing` finds our stack.
LINK = project.ROOT / "docker-compose.override.yml"


def link(override: Path) -> None:
    """Only for the checkout's own home, and never in place of the user's own file or stack."""
    ours = override.is_relative_to(project.OWN_HOME)
    if ours and not (LINK.is_symlink() or LINK.exists() or has_bare_stack()):
        LINK.symlink_to(override.relative_to(project.ROOT))


def unlink(override: Path) -> None:
    if LINK.is_symlink() and LINK.resolve() == override.resolve():
        LINK.unlink()


def has_bare_stack() -> bool:
    """Whether `docker compose up` has started docker-compose.yml with nothing laid over it."""
    label = f"label=com.docker.compose.project.config_files={project.ROOT / 'docker-compose.yml'}"
    try:
        return bool(docker.run("ps", "--quiet", "--filter", label, limit=docker.ANSWER_TIMEOUT))
    except docker.DockerFailed:
        return False
