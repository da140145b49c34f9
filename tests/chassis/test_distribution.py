"""The chassis alone, in a clean environment, running its example by the README's own commands."""

import json
import os
import re
import signal
import subprocess
import sys
import tomllib
import uuid
from datetime import date

import asyncpg
import httpx
import pytest
from packaging.requirements import Requirement

from shop_ops.project import ROOT
from tests.clients import eventually, free_ports

README = (ROOT / "chassis/README.md").read_text()


def test_the_root_wheel_bundles_the_chassis_and_installs_all_that_it_needs():
    project = tomllib.loads((ROOT / "chassis/pyproject.toml").read_text())["project"]
    lines = (ROOT / "requirements.lock").read_text().splitlines()
    locked = {Requirement(line).name for line in lines if "==" in line}
    assert {Requirement(each).name for each in project["dependencies"]} <= locked
    assert project["name"] not in locked


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "SHOP_REDIS_URL is not set"),
        ({"SHOP_REDIS_URL": "unix:///none"}, "SHOP_DATABASE_URL is not set"),
        ({"SHOP_REDIS_URL": "unix:///none", "SHOP_POLICY_FILE": "x"}, "SHOP_POLICY_FILE .* 'x'"),
        (
            {"SHOP_REDIS_URL": "unix:///none", "SHOP_DATABASE_URL": "postgresql:///none"},
            r"secrets/desk/ca\.pem is missing.*certificate_authority desk",
        ),
    ],
)
def test_missing_configuration_is_named(tmp_path, settings, cause):
    """Each of these stops while it is wired, before it has opened any connection."""
    program = """
from shop_chassis.lifecycle import run
run("desk", lambda service: (service.database("migrations"), service.certificate, 1 / 0))"""
    command = [sys.executable, "-c", program]
    ended = subprocess.run(command, env=settings, cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode == 1
    assert re.search(cause, json.loads(ended.stdout)["error"])


@pytest.fixture
async def empty_stores(stores):
    name = f"example_{uuid.uuid4().hex}"
    admin = await asyncpg.connect(url := stores.database_url("postgres"))
    await admin.execute(f"CREATE DATABASE {name}")
    yield {
        "SHOP_DATABASE_URL": f"{url.rpartition('/')[0]}/{name}",
        "SHOP_REDIS_URL": f"{stores.redis_url()}/9",
    }
    await admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
    await admin.close()


@pytest.mark.long
def test_the_example_runs_as_the_readme_says(tmp_path, empty_stores):
    ports = dict(zip(("8001", "8002", "50061"), map(str, free_ports(3)), strict=True))
    readme = re.sub("|".join(ports), lambda port: ports[port[0]], README)
    install, exports, start, borrow, read = re.findall(r"```sh\n(.*?)```", readme, re.DOTALL)
    assert set(re.findall(r"export (\w+)=", exports)) == set(empty_stores)

    venv, town, log = tmp_path / "venv", tmp_path / "town", tmp_path / "log"
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    inherited = {k: v for k, v in os.environ.items() if not re.match("SHOP_|OTEL_|PYTHON", k)}
    path = f"{venv / 'bin'}{os.pathsep}{os.environ['PATH']}"
    environment = inherited | empty_stores | {"PATH": path, "NO_PROXY": "127.0.0.1"}

    def shell(commands, cwd=town):
        return subprocess.check_output(["bash", "-ec", commands], cwd=cwd, env=environment)

    shell(install.replace("~/town", f"'{town}'"), cwd=ROOT)
    modules = "pkgutil.walk_packages(shop_chassis.__path__, 'shop_chassis.')"
    shell(f'python -c "import pkgutil, shop_chassis; [__import__(m.name) for m in {modules}]"')

    with log.open("w") as output:
        services = subprocess.Popen(
            ["bash", "-ec", f"{start}trap : TERM; wait || wait"],
            cwd=town,
            env=environment,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        eventually(lambda: log.read_text().count('"started"') == 2, within=60)
        # `desk` learns the library's address with its next heartbeat, and answers 503 until then.
        eventually(lambda: b"due" in shell(borrow))
        assert date.fromisoformat(json.loads(shell(borrow))["due"]) > date.today()
        desk = f"http://127.0.0.1:{ports['8002']}"
        taken = httpx.put(f"{desk}/readers/tariq/books/gitanjali", trust_env=False)
        assert (taken.status_code, "on loan" in taken.text) == (409, True)
        eventually(lambda: shell(read) == b'{"rina":1}')
    finally:
        os.killpg(services.pid, signal.SIGTERM)
        services.wait(15)
        print(log.read_text())
    assert log.read_text().count('"stopped"') == 2
    assert (town / "secrets/desk/key.pem").stat().st_mode & 0o077 == 0

    # Against the installed package, so this also fails if it lacks py.typed.
    (town / "mypy.ini").write_text(
        f"[mypy]\nstrict = true\npython_executable = {venv}/bin/python\n"
        "[mypy-asyncpg.*,google.*,town.*]\nignore_missing_imports = true\nignore_errors = true\n"
    )
    subprocess.run(
        [sys.executable, "-m", "mypy", "-p", "library", "-p", "desk"], cwd=town, check=True
    )
