"""A power cut, a taken port and a moved or copied home, on containers."""

import shutil
import socket

import pytest
from redis import Redis

from shop_ops.errors import ShopError
from shop_ops.home import Home
from shop_ops.runtime.compose import docker
from shop_ops.runtime.ports import PortAllocator
from shop_ops.stack import Stack
from tests.running.checkout import pids, states

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("checkout")]


@pytest.fixture
def started(tmp_path):
    """Starts the stores of the home with this name."""
    homes = {}

    def start(name):
        homes[name] = Home(tmp_path / name)
        stack = Stack(homes[name])
        stack.up("compose", 0, only=["postgres"])
        return stack

    yield start
    for home in homes.values():
        Stack(home).reset()


def redis_of(stack):
    return Redis.from_url(stack.redis_url())


def test_the_stores_start_after_a_power_cut(started):
    stack = started("home")
    redis_of(stack).set("cart", "ghee")
    damage = {
        "postgres": ": > /var/lib/postgresql/18/docker/postmaster.pid",
        "redis": "for f in /data/appendonlydir/*.incr.aof; do head -c 5000 /dev/zero >> $f; done",
    }
    for store, script in damage.items():
        stack.runtime.kill(f"{store}-1")
        container = f"{stack.home.state().project}-{store}-1"
        image = docker.run("inspect", "--format={{.Image}}", container).strip()
        docker.run(
            "run", "--rm", "--volumes-from", container, "--entrypoint=sh", image, "-c", script
        )
    stack = started("home")
    assert states(stack)["postgres-1"] == "ready"
    assert redis_of(stack).get("cart") == b"ghee"


@pytest.mark.parametrize("lost", ["state.json", "secrets/keys/redis_password"])
def test_running_containers_are_found_again_by_a_damaged_home(started, lost):
    redis_of(stack := started("home")).set("cart", "ghee")
    (stack.home.path / lost).unlink()
    assert redis_of(started("home")).get("cart") == b"ghee"


def test_a_home_that_has_lost_the_name_of_its_volumes_starts_no_empty_shop(started):
    redis_of(stack := started("home")).set("cart", "ghee")
    project = stack.home.state().project
    for name in "state.json", "compose/override.yml":
        (stack.home.path / name).write_bytes(bytes(512))
    with pytest.raises(ShopError, match="docker volume ls"):
        started("home")
    (stack.home.path / "state.json").write_text(f'{{"runtime": "compose", "project": "{project}"}}')
    assert redis_of(started("home")).get("cart") == b"ghee"


def test_a_port_that_is_taken_before_docker_binds_it_is_left_for_another(
    started, tmp_path, monkeypatch
):
    release, thieves = PortAllocator.release, []

    def release_and_steal(claims, instance=None):
        release(claims, instance)
        if instance == "redis-1" and not thieves:
            port = Home(tmp_path / "home").state().ports["redis-1:6379"]
            thieves.append(socket.create_server(("127.0.0.1", port)))

    monkeypatch.setattr(PortAllocator, "release", release_and_steal)
    stack = started("home")
    with thieves[0]:
        assert redis_of(stack).ping()


def test_a_moved_home_keeps_its_volumes_and_a_copy_gets_its_own(started, tmp_path):
    redis_of(started("first")).set("cart", "ghee")
    (tmp_path / "first").rename(tmp_path / "moved")
    assert redis_of(started("first")).get("cart") is None  # a new home in the old place
    moved = started("moved")
    assert redis_of(moved).get("cart") == b"ghee"

    before = pids(moved)
    shutil.copytree(tmp_path / "moved", tmp_path / "copy")
    Stack(Home(tmp_path / "copy")).down()
    assert redis_of(started("copy")).get("cart") is None
    assert pids(moved) == before
