"""What goes into the image, and which parts a change to it restarts under Compose."""

import shutil
import subprocess

import pytest

from shop_ops import project
from shop_ops.runtime.compose import sources

COMMANDS = {
    name: ["python", "-m", module]
    for name, module in {
        "gateway": "shop_gateway",
        "review": "shop_review",
        "payment": "shop_payment",
        "provider": "shop_simulators.provider",
        "lab": "shop_lab.live",
    }.items()
}


@pytest.fixture
def restarted_by(tmp_path, monkeypatch):
    for file in sources.of_image():
        copy = tmp_path / file.relative_to(project.ROOT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    shutil.copy(project.ROOT / ".dockerignore", tmp_path)
    monkeypatch.setattr(project, "ROOT", tmp_path)

    def digests():
        return {(name, sources.digest(sources.of_command(c))) for name, c in COMMANDS.items()}

    def change(*names):
        before = digests()
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            with (tmp_path / name).open("a") as file:
                file.write("# changed\n")
        return {name for name, _ in digests() - before}

    return change


def test_a_change_restarts_the_parts_that_run_the_file_and_no_others(restarted_by):
    added = "services/extra/shop_extra/__main__.py", "proto/shop/extra/v1/extra_pb2.py"
    assert restarted_by(*added, "docker-compose.yml") == {"lab"}
    assert restarted_by("services/review/shop_review/migrations/9999.sql") == {"review", "lab"}
    assert restarted_by("proto/shop/order/v1/order_pb2.py") == {"gateway", "review", "lab"}
    for shared in (
        "chassis/shop_chassis/protocol.py",
        "requirements-image.lock",
        "deploy/policy/default.yaml",
    ):
        assert restarted_by(shared) == set(COMMANDS)


def test_a_clone_with_autocrlf_gets_scripts_that_a_container_can_run(tmp_path):
    def git(*arguments):
        subprocess.run(["git", "-c", "core.autocrlf=true", *arguments], cwd=tmp_path, check=True)

    shutil.copy(project.ROOT / ".gitattributes", tmp_path)
    shutil.copy(project.ROOT / "deploy/entrypoint.sh", tmp_path)
    git("init", "--quiet")
    git("add", ".")
    git("checkout-index", "--all", "--prefix=clone/")
    assert b"\r" not in (tmp_path / "clone/entrypoint.sh").read_bytes()
