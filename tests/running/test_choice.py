"""Which runtime `shop up` takes. A shell script plays Docker; tests/compose has a real one."""

import pytest

from shop_ops import policies, project
from shop_ops.errors import ShopError
from shop_ops.home import Home
from shop_ops.runtime import edge
from shop_ops.runtime.choice import choose_runtime

COMPOSE = "compose) echo 2.40.1;;"
DOCKERS = {
    "Docker is not installed": None,
    "Docker has no `compose` command": "compose) exit 1;;",
    "Compose 2.6.0 is older than 2.24.4": "compose) echo 2.6.0;;",
    "No Docker engine answers": f"{COMPOSE} ps) exit 1;;",
    "This user may not use Docker": f"{COMPOSE} ps) echo permission denied >&2; exit 1;;",
    "Docker cannot run it (no route)": f"{COMPOSE} pull) echo no route >&2; exit 1;;",
    "Docker cannot run it (not shared)": f"{COMPOSE} run) echo not shared >&2; exit 125;;",
}


@pytest.fixture(params=DOCKERS)
def obstacle(request, tmp_path, monkeypatch):
    if cases := DOCKERS[request.param]:
        (tmp_path / "docker").write_text(f"#!/bin/sh\ncase $1 in {cases} esac\n")
        (tmp_path / "docker").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    return request.param


def test_where_compose_cannot_start_it_one_line_says_why(obstacle, tmp_path):
    said = []
    assert choose_runtime(None, Home(tmp_path), said.append) == "local"
    assert said[-1] == f"{obstacle}, so the shop will run as local processes"


def test_asking_for_compose_there_is_an_error(obstacle, tmp_path):
    with pytest.raises(ShopError) as refusal:
        choose_runtime("compose", Home(tmp_path), print)
    assert str(refusal.value).startswith(obstacle)


@pytest.mark.parametrize(
    ("kept", "asked", "message"),
    [
        ("local", "compose", "has its data in the local runtime"),
        ("compose", "local", "has its data in the compose runtime"),
        ("compose", None, "Docker is not installed, and the shop .* has its data in Docker"),
    ],
)
def test_a_home_never_leaves_its_data_behind(tmp_path, monkeypatch, kept, asked, message):
    monkeypatch.setenv("PATH", str(tmp_path))
    with Home(tmp_path).changing_state() as state:
        state.runtime = kept
    with pytest.raises(ShopError, match=message):
        choose_runtime(asked, Home(tmp_path), print)


def test_the_edge_s_own_route_follows_the_default_policy():
    serving = policies.load(policies.default()).serving
    gateways = ["{$EDGE_GATEWAY}-1:8000", "{$EDGE_GATEWAY}-2:8000"]
    route = edge.route(serving.read_timeout, serving.write_timeout, gateways)
    assert (project.ROOT / "deploy/route.caddy").read_text().endswith(route)
