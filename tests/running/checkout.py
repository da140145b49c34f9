"""A copy of this checkout, for tests that change the code or use a checkout's own home."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import psutil

from shop_ops import project
from shop_ops.home import Home
from shop_ops.stack import Stack
from tests.clients import SHOP

SOURCES = ("chassis", "gateway", "lab", "ops", "proto", "services/*", "simulators")


class Checkout:
    """In a private folder whose name has a space. It borrows this checkout's .venv."""

    def __init__(self, parent):
        self.root = parent / "my shop"
        left_out = ".git", ".venv", ".shop", ".*_cache", "docker-compose.override.yml", "reports"
        shutil.copytree(project.ROOT, self.root, ignore=shutil.ignore_patterns(*left_out))
        self.root.chmod(0o700)
        sources = [str(folder) for pattern in SOURCES for folder in self.root.glob(pattern)]
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("SHOP_")}
        self.environment["PYTHONPATH"] = os.pathsep.join(sources)
        self.home = Home(self.root / ".shop")

    @property
    def stack(self):
        return Stack(self.home)

    def shop(self, *arguments, check=True):
        return self.run(SHOP, *arguments, check=check)

    def run(self, *command, check=True):
        done = subprocess.run(
            command, cwd=self.root, env=self.environment, capture_output=True, text=True
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    @contextmanager
    def beginning_with(self, file, line):
        """Change the code for a while."""
        path = self.root / file
        before = path.read_text()
        path.write_text(f"{line}\n{before}")
        try:
            yield
        finally:
            path.write_text(before)


def states(stack):
    return {each["name"]: each["state"] for each in stack.status()["instances"]}


def pids(stack):
    return {each.name: each.pid for each in stack.runtime.instances()}


def processes_of(home):
    """Every live process that mentions the home, found without the runtime's own records."""
    found = []
    for process in psutil.process_iter(["cmdline", "cwd", "environ", "status"]):
        about = process.info
        traces = [about["cwd"] or "", *(about["cmdline"] or ()), *(about["environ"] or {}).values()]
        if about["status"] != psutil.STATUS_ZOMBIE and any(str(home.path) in t for t in traces):
            found.append(" ".join(about["cmdline"] or ()))
    return found
