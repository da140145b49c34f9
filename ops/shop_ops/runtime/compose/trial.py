"""Find out whether Compose can run the shop here, before a home is bound to it.

An engine that answers may still be unable to pull, or may be on another machine, where our files
cannot be mounted and its ports are not on our loopback. Only a real container tells.
"""

import csv
import io
from contextlib import suppress

from shop_ops import project, topology
from shop_ops.runtime import Progress, waiting
from shop_ops.runtime.compose import docker, images

SERVE_TIMEOUT = 15  # seconds
LIFE = "60"  # seconds, so that it goes away even if this command is killed


def why_unusable(progress: Progress) -> str | None:
    if found := docker.why_unusable():
        return found
    try:
        images.provide(progress)
        if not _serves_our_files():
            return "Docker's containers cannot be reached from here"
    except docker.DockerFailed as error:
        return f"Docker cannot run it ({error.cause})"
    return None


def _serves_our_files() -> bool:
    mount = io.StringIO()
    fields = ["type=bind", f"source={project.ROOT / 'deploy'}", "target=/files", "readonly"]
    csv.writer(mount, lineterminator="").writerow(fields)
    options = ["--detach", "--rm", "--publish=127.0.0.1::80", f"--mount={mount.getvalue()}"]
    serve = ["timeout", LIFE, "caddy", "file-server", "--root", "/files"]
    container = docker.run("run", *options, topology.parts()["edge"].image, *serve).strip()
    try:
        url = f"http://{docker.run('port', container, '80').strip()}/Caddyfile"
        return waiting.until(lambda: waiting.answers(url), SERVE_TIMEOUT)
    finally:
        with suppress(docker.DockerFailed):
            docker.run("kill", container)
