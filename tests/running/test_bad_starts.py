"""Whatever went wrong with one start, the next `shop up` needs no repair by hand."""

import os
import signal
import socket
import subprocess

import psutil
import pytest

from tests.clients import SHOP, Shopper, Staff, eventually
from tests.running.checkout import Checkout, pids, processes_of, states

pytestmark = pytest.mark.long

UP = "up", "--runtime", "local", "--port", "0"
# Files that appear as a first start goes on.
MOMENTS = [
    "run/supervisor.json",
    "secrets/keys/ca.key",
    "postgres/draft/base",
    "run/init.pid",
    "run/order-1.pid",
    "run/seed.pid",
]


@pytest.fixture
def checkout(tmp_path):
    checkout = Checkout(tmp_path)
    yield checkout
    checkout.shop("down")
    assert processes_of(checkout.home) == []


def buy(stack):
    with Staff(stack) as staff:
        return staff.buy({staff.new_product(): 1})


def interrupt_up(checkout, moment, how):
    assert not (checkout.home.path / moment).exists()
    up = subprocess.Popen(
        [SHOP, *UP],
        cwd=checkout.root,
        env=checkout.environment,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    eventually(lambda: (checkout.home.path / moment).exists() or up.poll() is not None, 120)
    how(up.pid)
    assert "Traceback" not in up.communicate()[1]
    assert up.returncode in (130, -signal.SIGKILL), f"it was not interrupted at {moment}"


@pytest.mark.parametrize(
    "how",
    [
        pytest.param(lambda pid: os.killpg(pid, signal.SIGINT), id="ctrl-c"),
        pytest.param(lambda pid: os.kill(pid, signal.SIGKILL), id="killed, but not its children"),
        pytest.param(lambda pid: os.killpg(pid, signal.SIGKILL), id="killed with its children"),
    ],
)
def test_a_first_start_is_interrupted_at_every_step_and_then_finishes(checkout, how):
    for moment in MOMENTS:
        interrupt_up(checkout, moment, how)
    checkout.shop(*UP)
    assert set(states(checkout.stack).values()) == {"ready"}
    assert sum("supervisord" in each for each in processes_of(checkout.home)) == 1
    buy(checkout.stack)


def test_down_after_an_interrupted_start_leaves_no_process(checkout):
    interrupt_up(checkout, "postgres/draft/base", lambda pid: os.kill(pid, signal.SIGKILL))
    checkout.shop("down")
    assert processes_of(checkout.home) == []


def test_up_and_down_find_the_processes_of_a_killed_supervisor(checkout):
    def kill_supervisor():
        orphans = [psutil.Process(pid) for pid in pids(checkout.stack).values()]
        orphans[0].parent().kill()
        return orphans

    checkout.shop(*UP)
    order = buy(checkout.stack)
    orphans = kill_supervisor()
    checkout.shop("up")
    assert psutil.wait_procs(orphans, 10)[1] == []
    with Staff(checkout.stack) as staff:
        staff.reaches(order["id"], "paid")
    kill_supervisor()  # the fixture checks `down`


def test_a_failing_start_names_the_service_and_shows_the_end_of_its_log(checkout):
    with checkout.beginning_with("services/pricing/shop_pricing/__main__.py", "1 / 0"):
        failed = checkout.shop(*UP, check=False)
    assert failed.returncode == 1
    assert failed.stderr.startswith("shop: pricing-1 keeps exiting. Its log ends:")
    assert "ZeroDivisionError" in failed.stderr
    checkout.shop("up")
    buy(checkout.stack)


def test_a_taken_shop_port_is_left_for_another_and_reset_deletes_the_orders(checkout):
    checkout.shop(*UP)
    order, first = buy(checkout.stack), checkout.stack.url("shop")
    checkout.shop("down")
    with socket.create_server(("127.0.0.1", int(first.rpartition(":")[2]))):
        said = checkout.shop(*UP).stdout
    assert first != checkout.stack.url("shop")
    assert checkout.stack.url("shop") in said
    with Staff(checkout.stack) as staff:
        staff.reaches(order["id"], "paid")

    checkout.shop("reset", "--yes")
    assert processes_of(checkout.home) == []
    assert not (checkout.home.path / "postgres").exists()
    checkout.shop(*UP)
    with Staff(checkout.stack) as staff, Shopper(checkout.stack) as guest:
        assert staff.get("/orders").json()["items"] == []
        assert guest.get("/products").json()["items"]
