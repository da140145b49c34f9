"""The one package, installed as its users would, and run from a folder of their own."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from shop_ops import project
from shop_ops.home import Home
from shop_ops.stack import Stack
from tests.clients import Staff
from tests.running.checkout import Checkout, processes_of

pytestmark = pytest.mark.long

UV = Path(sys.executable).with_name("uv")
DIGEST = "from shop_ops.runtime.compose import sources as s; print(s.digest(s.of_image()))"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(source):
    run(UV, "build", "--out-dir", source.parent / "dist", source)  # by way of the sdist
    (built,) = source.parent.glob("dist/*.whl")
    return str(built)


def git_url(source):
    someone = "-c", "user.name=Test", "-c", "user.email=test@example.com"
    for arguments in ["init"], ["add", "."], [*someone, "commit", "--no-gpg-sign", "-m", "All"]:
        run("git", *arguments, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_an_installed_shop_runs_from_another_folder(package, tmp_path):
    source, venv, elsewhere = Checkout(tmp_path).root, tmp_path / "venv", tmp_path / "elsewhere"
    source = source.rename(tmp_path / "source")
    run(UV, "venv", "--python", sys.executable, venv)
    lock = project.ROOT / "requirements.lock"
    run(UV, "pip", "install", "--python", venv, "--constraints", lock.as_uri(), package(source))
    source.rename(tmp_path / "gone")

    elsewhere.mkdir()
    home = Home(tmp_path / "home")
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
    there = {"cwd": elsewhere, "env": environment | {"SHOP_HOME": str(home.path)}}
    try:
        run(venv / "bin/shop", "up", "--runtime", "local", "--port", "0", **there)
        with Staff(Stack(home)) as staff:
            staff.buy({staff.new_product(): 1})
            assert staff.get(Stack(home).url("shop")).status_code == 200
        run(venv / "bin/shop", "load", "steady", "--rate", "5", "--duration", "3s", **there)
        assert json.loads(run(venv / "bin/shop", "audit", "--json", **there))["ok"]
    finally:
        run(venv / "bin/shop", "down", **there)
    assert processes_of(home) == []
    # It carries every file that the checkout would build the image from.
    assert run(venv / "bin/python", "-c", DIGEST, **there) == run(sys.executable, "-c", DIGEST)
