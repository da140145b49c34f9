"""A user's clone, with a .venv of its own, driven only by `make`, `shop` and HTTP."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile

from shop_ops import project

RELEASES = ["4c1c434"]  # one commit for each data format that users may have
# Set where the tests run in a network namespace of their own, which reaches no package index.
HOST_NETWORK = "TESTS_HOST_NETWORK"

# A block of the guide that begins with a comment naming its file.
_FILE_BLOCK = re.compile(r"```\w+\n(?://|--|#) (\S+)\n(.*?)```", re.S)


def _git(*arguments):
    return subprocess.check_output(["git", *arguments], cwd=project.ROOT)


def released_locks():
    return [_git("show", f"{commit}:requirements.lock").decode() for commit in RELEASES]


class Installation:
    def __init__(self, root, commit):
        self.root = root
        self._environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("SHOP_", "MAKE", "COMPOSE_", "PYTHONPATH", "VIRTUAL_ENV"))
        }
        with tarfile.open(fileobj=io.BytesIO(_git("archive", commit))) as archive:
            archive.extractall(root, filter="data")
            self._tracked = [each.name for each in archive if each.isfile()]
        self._entry = ""

    def add_the_guides_service(self):
        """Follow the guide to adding a service, as this commit has it."""
        (guide,) = self.root.glob("docs/**/adding-a-service.md")
        blocks = dict(_FILE_BLOCK.findall(guide.read_text()))
        self._entry = blocks.pop("docker-compose.yml")
        self._add_entry()
        for name, text in blocks.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)
        self._install("proto")

    def pull(self):
        """Take today's files as `git pull` would, which keeps the user's own."""
        for name in self._tracked:
            (self.root / name).unlink()
        listed = _git("ls-files", "-z", "--cached", "--others", "--exclude-standard").decode()
        for name in listed.split("\0"):
            if (project.ROOT / name).is_file():
                (self.root / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(project.ROOT / name, self.root / name)
        self._add_entry()
        self._install(".venv/installed")

    def use_home(self, path):
        self._environment["SHOP_HOME"] = str(path)

    def make(self, *targets):
        return self._run("make", *targets)

    def shop(self, *arguments):
        return self._run(self.root / ".venv/bin/shop", *arguments)

    def python(self, *arguments):
        return self._run(self.root / ".venv/bin/python", *arguments)

    def status(self):
        return json.loads(self.shop("status", "--json"))

    def _install(self, target):
        outside = os.environ.get(HOST_NETWORK)
        entering = ["nsenter", f"--net={outside}"] if outside else []
        self._run(*entering, "make", f"PYTHON={sys.executable}", target)

    def _add_entry(self):
        file = self.root / "docker-compose.yml"
        entry = f"\nservices:\n{self._entry}"
        file.write_text(file.read_text().replace("\nservices:\n", entry, 1))

    def _run(self, *command):
        done = subprocess.run(
            command, cwd=self.root, env=self._environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


class Addresses:
    """What the clients in tests/clients.py need of a stack."""

    def __init__(self, installation):
        self._status = installation.status()

    def url(self, name):
        return self._status["urls"][name]

    def staff(self):
        return self._status["staff"]
