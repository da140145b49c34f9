"""The images of a stack. The application's is tagged with a digest of what goes into it.

So unchanged code is never built twice and restarts nothing, and two checkouts share no tag.
"""

import re
from collections.abc import Iterable
from contextlib import suppress

from shop_ops import project, topology
from shop_ops.runtime import Progress
from shop_ops.runtime.compose import docker, sources


def provide(progress: Progress) -> str:
    """Pull and build whatever is missing. Returns the tag of the current code."""
    official = [part.image for part in topology.parts().values() if not part.is_python]
    for image in official:
        if not exists(image):
            progress(f"Pulling {image}, once")
            docker.run("pull", "--quiet", image)
    tag = f"bazarghar:{sources.digest(sources.of_image())}"
    if not exists(tag):
        progress("Building the image")
        docker.run("build", "--target", "lab", "--tag", tag, project.ROOT)
    return tag


def part_tags(stack: str) -> dict[str, str]:
    """A part keeps the image that it has, until a file that it runs has changed."""
    return {
        part.name: f"{stack}-{part.name}:{sources.digest(sources.of_command(part.command))}"
        for part in topology.parts().values()
        if part.is_python and not part.one_shot
    }


def add_new_tags(image: str, tags: Iterable[str], stack: str) -> None:
    for tag in set(tags) - set(tags_of(stack)):
        docker.run("tag", image, tag)


def tags_of(stack: str) -> list[str]:
    return docker.run("images", "--format={{.Repository}}:{{.Tag}}", f"{stack}-*").split()


def exists(image: str) -> bool:
    return bool(docker.run("images", "--quiet", image))


def discard(image: str) -> None:
    with suppress(docker.DockerFailed):  # another stack's containers use it
        docker.run("rmi", "--no-prune", image)


def base() -> str:
    return str(re.findall(r"^FROM (\S+)", (project.ROOT / "Dockerfile").read_text(), re.M)[0])
