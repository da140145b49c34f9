"""Broken releases, commands that meet, and certificates, on a stack with a checkout of its own."""

import subprocess
import threading
import time
from contextlib import contextmanager
from datetime import timedelta

import pytest

from shop_chassis import certificate_authority
from tests.clients import SHOP, Shopper, Staff, eventually
from tests.running.checkout import Checkout, pids, states

pytestmark = pytest.mark.long

HANDLER = "services/order/shop_order/rpc.py"
ALWAYS = "\nasync def broken(self, request): 1 / 0\nOrderRpc.place_orders = broken\n"
ON_REAL_ORDERS = "\ndef _purchase(*_): 1 / 0\n"
NO_PAGES = """
async def unavailable(self, scope, receive, send):
    await send({"type": "http.response.start", "status": 503, "headers": []})
    await send({"type": "http.response.body"})
Application.__call__ = unavailable
"""


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("rolls"))
    try:
        checkout.shop("up", "--runtime", "local", "--port", "0")
        yield checkout
    finally:
        checkout.shop("down")


@contextmanager
def ending_with(checkout, file, code):
    path = checkout.root / file
    before = path.read_text()
    path.write_text(before + code)
    try:
        yield
    finally:
        path.write_text(before)


@contextmanager
def selling(stack):
    """Every checkout made meanwhile must be accepted."""
    statuses, done = [], threading.Event()
    with Staff(stack) as staff, Shopper(stack) as guest:
        sku = staff.new_product(available=100_000)

        def buy():
            while not done.wait(0.05):
                statuses.append(guest.order({sku: 1}).status_code)

        buyer = threading.Thread(target=buy)
        buyer.start()
        try:
            yield statuses
        finally:
            done.set()
            buyer.join()
    assert statuses
    assert set(statuses) <= {201, 202}


def begin(checkout, *arguments):
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([SHOP, *arguments], env=checkout.environment, **output)


def of(checkout, part):
    return {name: state for name, state in states(checkout.stack).items() if part in name}


def test_a_broken_release_is_stopped_without_any_traffic(checkout):
    before = pids(checkout.stack)
    with ending_with(checkout, HANDLER, ALWAYS):
        failed = checkout.shop("roll", "order", check=False)
    assert failed.returncode == 1
    assert "order-2 raises ZeroDivisionError (self-test of PlaceOrders)" in failed.stderr
    assert pids(checkout.stack) == before


def test_a_broken_gateway_is_stopped_too(checkout):
    code = "\nasync def broken(*_): 1 / 0\nApplication.__call__ = broken\n"
    with ending_with(checkout, "gateway/shop_gateway/app.py", code):
        failed = checkout.shop("roll", "gateway", check=False)
    assert "gateway-1 raises ZeroDivisionError" in failed.stderr
    assert of(checkout, "gateway") == {"gateway-1": "stopped", "gateway-2": "ready"}
    checkout.shop("start", "gateway")


def test_a_release_that_fails_real_orders_is_stopped_and_costs_none(checkout):
    before = pids(checkout.stack)
    with ending_with(checkout, HANDLER, ON_REAL_ORDERS), selling(checkout.stack):
        failed = checkout.shop("roll", "order", check=False)
    assert "order-2 raises ZeroDivisionError (order.v1.PlaceOrders)" in failed.stderr
    assert pids(checkout.stack) == before


def test_a_release_whose_event_handler_raises_is_stopped(checkout):
    code = "\nasync def broken(*_): raise RuntimeError\nORDER_EVENTS[OrderPaid] = broken\n"
    consumers, before = "services/review/shop_review/consumers.py", pids(checkout.stack)
    with ending_with(checkout, consumers, code), selling(checkout.stack):
        failed = checkout.shop("roll", "review", check=False)
    assert "review-2 raises RuntimeError (order events)" in failed.stderr
    assert "consumers.py" in failed.stderr
    assert pids(checkout.stack) == before
    checkout.shop("dead-letters", "replay", "--all")


def test_a_failed_self_test_stops_a_roll_even_if_the_old_instance_failed_it_too(checkout):
    with ending_with(checkout, HANDLER, ALWAYS):
        checkout.shop("kill", "order")
        checkout.shop("start", "order")
        before = pids(checkout.stack)
        failed = checkout.shop("roll", "order", check=False)
    after = pids(checkout.stack)
    checkout.shop("roll", "order")
    assert "order-2 raises ZeroDivisionError (self-test of PlaceOrders)" in failed.stderr
    assert after == before


def test_a_gateway_that_serves_no_page_and_raises_nothing_is_stopped(checkout):
    with ending_with(checkout, "gateway/shop_gateway/app.py", NO_PAGES):
        failed = checkout.shop("roll", "gateway", check=False)
    assert "gateway-1 does not serve /" in failed.stderr
    assert of(checkout, "gateway") == {"gateway-1": "stopped", "gateway-2": "ready"}
    checkout.shop("start", "gateway")


def test_a_broken_replica_beside_a_sound_one_fails_no_checkout(checkout):
    with ending_with(checkout, HANDLER, ALWAYS):
        checkout.shop("scale", "order", "2")
    with selling(checkout.stack) as statuses:
        eventually(lambda: len(statuses) >= 40, 60)
    assert '"ejected"' in checkout.shop("logs", "gateway").stdout

    before = pids(checkout.stack)
    with ending_with(checkout, HANDLER, ALWAYS), selling(checkout.stack):
        assert checkout.shop("roll", "order", check=False).returncode == 1
    assert pids(checkout.stack) == before  # above all, the one sound replica was not replaced
    checkout.shop("scale", "order", "1")


def test_a_second_roll_waits_and_tidies_up_after_one_that_is_killed(checkout):
    with selling(checkout.stack), begin(checkout, "roll", "order") as first:
        eventually(lambda: "order-2" in of(checkout, "order"), 30)
        with begin(checkout, "roll", "order") as second:
            waits = second.stdout.readline()
            eventually(lambda: of(checkout, "order")["order-1"] != "ready", 60)
            first.kill()
            output, _ = second.communicate(timeout=120)
    assert f"Waiting for `shop roll order` (pid {first.pid})" in waits
    assert second.returncode == 0, output
    assert of(checkout, "order") == {"order-1": "ready"}


def test_a_start_that_waits_for_postgres_does_not_keep_it_from_being_started(checkout):
    checkout.shop("kill", "order")
    checkout.shop("kill", "postgres")
    with begin(checkout, "start", "order") as waiting:
        eventually(lambda: of(checkout, "order") == {"order-1": "unready"})
        checkout.shop("start", "postgres")
        output, _ = waiting.communicate(timeout=60)
    assert waiting.returncode == 0, output
    checkout.shop("heal")


def test_certificates_are_renewed_with_no_command_no_restart_and_no_failure(checkout):
    secrets, before = checkout.home.path / "secrets", pids(checkout.stack)
    names, life = ("gateway", "order", "pricing"), 15
    with selling(checkout.stack):
        for name in names:
            key, authority = ((secrets / f"keys/{n}.key").read_bytes() for n in (name, "ca"))
            short = certificate_authority.issue(name, key, authority, timedelta(seconds=life))
            for file in f"{name}/cert.pem", f"keys/{name}.pem":
                (secrets / file).write_bytes(short)
        time.sleep(life + 1)  # past their end
    for name in names:
        assert not certificate_authority.due_for_renewal((secrets / name / "cert.pem").read_bytes())
        assert "loaded a new certificate" in checkout.shop("logs", name).stdout
    assert set(states(checkout.stack).values()) == {"ready"}
    assert pids(checkout.stack) == before
