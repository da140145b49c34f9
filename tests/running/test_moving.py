"""A checkout or a home that is renamed keeps its shop, and a copy gets one of its own."""

import shutil
import subprocess

import pytest
from redis import Redis

from shop_ops.home import Home
from shop_ops.stack import Stack
from tests.clients import Staff, shop_command
from tests.running.checkout import Checkout, pids, processes_of, states

pytestmark = pytest.mark.long


def test_a_copy_of_a_running_home_never_touches_the_original(tmp_path):
    original, copy = Stack(Home(tmp_path / "original")), Stack(Home(tmp_path / "copy"))
    try:
        original.up("local", 0, only=["postgres"])
        Redis.from_url(original.redis_url()).set("cart", "ghee")
        before = pids(original)
        shutil.copytree(original.home.path, copy.home.path, copy_function=shutil.copy)

        for command in ["audit"], ["policy", "use", "naive"], ["kill", "redis"], ["status"]:
            refused = shop_command(copy.home, *command, check=False)
            assert refused.returncode
            assert "Run `shop up`" in refused.stdout + refused.stderr
        copy.down()
        assert pids(original) == before

        original.down()  # its ports are free now, and still the copy must not take them
        copy.up(only=["redis"])  # as far as an interrupted `shop up` may get
        copy.instances.start("postgres")
        assert not (original.home.path / "postgres/data/postmaster.pid").exists()
        assert not {*copy.home.state().ports.values()} & {*original.home.state().ports.values()}
        assert Redis.from_url(copy.redis_url()).getset("cart", "rice") == b"ghee"
        original.up(only=["postgres"])
        assert Redis.from_url(original.redis_url()).get("cart") == b"ghee"
        assert states(copy)["postgres-1"] == states(original)["postgres-1"] == "ready"
    finally:
        copy.down()
        original.down()


def test_make_up_in_a_checkout_that_was_renamed_while_it_ran(tmp_path):
    checkout = Checkout(tmp_path)
    environment = {k: v for k, v in checkout.environment.items() if k != "PYTHONPATH"}

    def run(folder, *command):
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)

    def succeeds(folder, *command):
        done = run(folder, *command)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    renamed, copied = tmp_path / "shop 2", tmp_path / "copy"
    try:
        succeeds(checkout.root, "make", ".venv/installed")
        succeeds(checkout.root, ".venv/bin/shop", "up", "--runtime", "local", "--port", "0")
        with Staff(checkout.stack) as staff:
            order = staff.buy({staff.new_product(): 1})
        url = checkout.stack.url("shop")

        checkout.root.rename(renamed)
        assert url in succeeds(renamed, "make", "up")
        stack = Stack(Home(renamed / ".shop"))
        with Staff(stack) as staff:
            staff.reaches(order["id"], "paid")
        assert "Creating" not in succeeds(renamed, "make", "status")

        before = pids(stack)
        succeeds(tmp_path, "cp", "-Rp", renamed, copied)
        assert "Run `make up`" in run(copied, ".venv/bin/shop", "down").stderr
        succeeds(copied, "make", "down")
        assert pids(stack) == before
    finally:
        for root in checkout.root, renamed:
            Stack(Home(root / ".shop")).down()
    assert processes_of(Home(renamed / ".shop")) == []
