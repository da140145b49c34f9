"""The images of a stack. The application's is tagged with a digest of what goes into it.

So unchanged code is never built twice and restarts nothing, and two checkouts share no tag.
"""

import hashlib
import re
from contextlib import suppress

from shop_lab import project, topology
from shop_lab.runtime import Progress
from shop_lab.runtime.compose import docker


def provide(progress: Progress) -> str:
    """Pull and build whatever is missing. Returns the tag of the current code."""
    official = [part.image for part in topology.parts().values() if not part.is_python]
    for image in official:
        if not exists(image):
            progress(f"Pulling {image}, once")
            docker.run("pull", "--quiet", image)
    tag = f"bazarghar:{_digest()}"
    if not exists(tag):
        progress("Building the image")
        docker.run("build", "--tag", tag, project.ROOT)
    return tag


def exists(image: str) -> bool:
    return bool(docker.run("images", "--quiet", image))


def discard(image: str) -> None:
    with suppress(docker.DockerFailed):  # another stack's containers use it
        docker.run("rmi", "--no-prune", image)


def base() -> str:
    return str(re.findall(r"^FROM (\S+)", (project.ROOT / "Dockerfile").read_text(), re.M)[0])


def _digest() -> str:
    admitted = re.findall(r"^!(.+)", (project.ROOT / ".dockerignore").read_text(), re.M)
    digest = hashlib.sha256()
    for top in (project.ROOT / name for name in ["Dockerfile", *admitted]):
        for file in sorted([top, *top.rglob("*")]):
            if file.is_file() and file.parent.name != "__pycache__":
                digest.update(bytes(file.relative_to(project.ROOT)) + b"\0" + file.read_bytes())
    return digest.hexdigest()[:12]
