"""Run a command with a Docker engine: `python -m tests.compose.engine COMMAND...`.

Where one works already, that one. Otherwise, as root, `dockerd` starts in a network namespace of
its own, with its own data root and socket, and the command runs in that namespace with it.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from shop_ops.home import locked
from shop_ops.runtime import waiting
from shop_ops.runtime.compose import docker
from shop_ops.runtime.local import programs
from tests.compose import stand_ins
from tests.upgrade.installation import HOST_NETWORK

TOOLS = ("docker", "dockerd", "debootstrap", "ip", "unshare")
COMPOSE = ("docker-compose 5.*",)
CACHE = programs.folder().parent / "engine"
INSIDE = "--inside"


class NoEngine(Exception):
    pass


def outside(command):
    if (reason := docker.why_unusable()) is None:
        return subprocess.call(command)
    if os.geteuid() != 0 or not all(map(shutil.which, TOOLS)):
        raise NoEngine(f"{reason}, and starting an engine takes root and {', '.join(TOOLS)}.")
    if subprocess.call(["unshare", "--net", "true"]):
        raise NoEngine(f"{reason}, and this machine allows no new network namespace.")
    programs.install(print, COMPOSE)
    CACHE.mkdir(exist_ok=True)
    with locked(CACHE / "lock"):
        stand_ins.download(CACHE)
        again = [sys.executable, "-u", "-m", __spec__.name, INSIDE, *command]
        os.environ[HOST_NETWORK] = f"/proc/{os.getpid()}/ns/net"
        return subprocess.call(["unshare", "--net", "--mount", *again])


def inside(command):
    stand_ins.run("ip", "link", "set", "lo", "up")
    with tempfile.TemporaryDirectory() as folder, daemon(Path(folder)):
        stand_ins.load(CACHE)
        return subprocess.call(command)


@contextmanager
def daemon(folder):
    (folder / "daemon.json").write_text("{}")
    (folder / "cli-plugins").mkdir()
    compose = programs.folder(COMPOSE) / "bin/docker-compose"
    (folder / "cli-plugins/docker-compose").symlink_to(compose)
    os.environ.pop("DOCKER_CONTEXT", None)
    os.environ |= {"DOCKER_HOST": f"unix://{folder}/docker.sock", "DOCKER_CONFIG": str(folder)}
    options = {
        "host": os.environ["DOCKER_HOST"],
        "config-file": folder / "daemon.json",
        "data-root": CACHE / "data",
        "exec-root": folder / "run",
        "pidfile": folder / "pid",
        "dns": "127.0.0.1",  # there is no outside to ask
    }
    command = ["dockerd", *(f"--{name}={value}" for name, value in options.items())]
    with (CACHE / "log").open("w") as log:
        engine = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
    try:
        waiting.until(lambda: engine.poll() is not None or answers(), 60)
        if not answers():
            raise NoEngine(f"dockerd did not start:\n{(CACHE / 'log').read_text()[-1500:]}")
        yield
    finally:
        engine.terminate()
        engine.wait()


def answers():
    return subprocess.run(["docker", "ps"], capture_output=True).returncode == 0


if __name__ == "__main__":
    try:
        sys.exit(inside(sys.argv[2:]) if sys.argv[1] == INSIDE else outside(sys.argv[1:]))
    except NoEngine as reason:
        print(f"{'!' * 80}\nCOMPOSE WAS NOT TESTED: {reason}\n{'!' * 80}", file=sys.stderr)
