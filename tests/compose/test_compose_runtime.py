"""The `shop` commands, on containers."""

import json
import shutil
import socket
import threading
import time
from contextlib import contextmanager

import httpx
import pytest

from shop_ops import topology
from shop_ops.home import Home
from shop_ops.stack import Stack
from tests.clients import Shopper, Staff, charges, eventually, mail_to, new_email, shop_command
from tests.compose.renewing import check_renewal
from tests.live.lab import Lab
from tests.running.checkout import pids, states

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def shop(checkout):
    try:
        checkout.shop("up", "--port", "0")
        assert checkout.stack.status()["runtime"] == "compose"
        yield checkout.shop
    finally:
        checkout.shop("reset", "--yes")


@pytest.fixture
def stack(checkout, shop):
    yield checkout.stack
    shop("heal")


@pytest.fixture
def sku(stack):
    with Staff(stack) as staff:
        return staff.new_product(available=10_000)


@pytest.fixture
def docker(checkout):
    return lambda *arguments, **options: checkout.run("docker", *arguments, **options)


@contextmanager
def buying_all_along(stack, sku):
    statuses, done = [], threading.Event()

    def buy():
        with Shopper(stack) as shopper:
            while not done.wait(0.1):
                statuses.append(shopper.order({sku: 1}).status_code)

    thread = threading.Thread(target=buy)
    thread.start()
    try:
        yield statuses
    finally:
        done.set()
        thread.join()


def test_a_purchase_is_charged_once_and_confirmed_by_mail(stack, sku, guest):
    address = new_email()
    order = guest.buy({sku: 2}, email=address)
    assert charges(stack, order["id"]) == [("succeeded", order["total_minor"])]
    eventually(lambda: mail_to(stack, address), 20)


def test_the_pages_and_the_live_view_open(stack, sku):
    assert sku in httpx.get(f"{stack.url('shop')}/products/{sku}").raise_for_status().text
    httpx.get(stack.url("lab")).raise_for_status()


def test_the_live_view_sees_a_docker_kill_and_its_buttons_work(stack, docker):
    with Lab(stack) as lab:
        lab.shows("pricing", "ready")
        docker("kill", docker("compose", "ps", "--quiet", "pricing").stdout.strip())
        killed_at = time.monotonic()
        lab.shows("pricing", "stopped")
        assert time.monotonic() - killed_at < 2
        eventually(lambda: lab.state()["agent"])
        for button, state in ("start", "ready"), ("freeze", "frozen"), ("kill", "stopped"):
            lab.press(button, "pricing").raise_for_status()
            eventually(lambda state=state: lab.states("pricing") == {state}, within=30)
            eventually(lambda: {job["state"] for job in lab.state()["jobs"]} == {"done"})


def test_instances_register_under_the_names_that_status_shows(stack):
    registered = {each.instance for each in stack.control.switches.registry()}
    assert {"gateway-1", "gateway-2", "order-1", "provider-1"} <= registered <= set(states(stack))


def test_a_second_up_restarts_nothing(shop, stack):
    before = pids(stack)
    shop("up")
    assert pids(stack) == before


def test_a_new_service_restarts_only_the_live_view(checkout, shop, stack):
    before, file = pids(stack), checkout.root / "docker-compose.yml"
    entry = '  extra:\n    <<: *service\n    command: [python, -m, shop_extra]\n    user: "10010"\n'
    package, original = checkout.root / "services/extra/shop_extra", file.read_text()
    package.mkdir(parents=True)
    (package / "__main__.py").write_text(
        "from shop_chassis.lifecycle import run\nrun('extra', lambda service: None)\n"
    )
    file.write_text(original.replace("  account:\n    <<", f"{entry}\n  account:\n    <<"))
    try:
        shop("up")
        now = json.loads(shop("status", "--json").stdout)["instances"]
        assert {each["name"]: each["state"] for each in now}["extra-1"] == "ready"
        assert {name for name, pid in pids(stack).items() if pid != before[name]} == {"lab-1"}
    finally:
        shop("down")
        file.write_text(original)
        shutil.rmtree(package.parent)
        shop("up")


def test_an_order_waits_for_a_killed_container_and_is_paid_once_it_starts(shop, stack, sku, guest):
    shop("kill", "payment")
    pending = guest.order({sku: 1})
    assert pending.status_code == 202
    assert states(stack)["payment-1"] == "stopped"
    shop("start", "payment")
    guest.reaches(pending.json()["id"], "paid")


def test_a_crash_is_restarted(shop, stack, sku, guest):
    before = pids(stack)["order-1"]
    shop("fault", "order", "--crash-at", "after:payment.Charge")
    guest.order({sku: 1}, key="crash")
    eventually(lambda: pids(stack)["order-1"] not in (None, before), 30)
    eventually(lambda: guest.order({sku: 1}, key="crash").status_code == 201, 60)


@pytest.mark.parametrize("store", ["postgres", "redis"])
def test_a_killed_store_keeps_its_data(shop, sku, guest, store):
    order = guest.buy({sku: 1})
    shop("kill", store)
    shop("start", store)
    eventually(lambda: guest.get(f"/orders/{order['id']}").status_code == 200, 20)


def test_pages_degrade_while_a_container_is_frozen(shop, stack, sku, guest):
    shop("freeze", "pricing")
    assert states(stack)["pricing-1"] == "frozen"
    eventually(lambda: guest.get(f"/products/{sku}").json().get("degraded") == ["pricing"])
    shop("thaw", "pricing")
    eventually(lambda: guest.get(f"/products/{sku}").json().get("degraded") == [])


def test_a_new_gateway_takes_the_traffic_of_the_first_two(shop, stack, sku, guest):
    shop("scale", "gateway", "3")
    shop("drain", "gateway-1")
    shop("kill", "gateway-2")
    eventually(lambda: guest.get(f"/products/{sku}").status_code == 200)
    assert [states(stack)[f"gateway-{n}"] for n in (1, 2, 3)] == ["unready", "stopped", "ready"]
    shop("start", "gateway")
    shop("scale", "gateway", "2")
    assert "gateway-3" not in states(stack)


def test_a_roll_runs_the_current_code_and_fails_no_order(checkout, shop, stack, sku):
    before = pids(stack)
    change = checkout.beginning_with("services/order/shop_order/__main__.py", "print('new code')")
    with change, buying_all_along(stack, sku) as statuses:
        shop("roll", "order")
    assert "new code" in shop("logs", "order").stdout
    assert statuses
    assert set(statuses) <= {201, 202}
    assert {name for name, pid in pids(stack).items() if pid != before[name]} == {"order-1"}


def test_a_certificate_is_renewed_while_it_runs(docker, stack):
    check_renewal(lambda *arguments: docker("compose", *arguments).stdout)


def test_plain_docker_compose_in_the_checkout_finds_this_stack(docker, stack):
    docker("compose", "kill", "review")
    assert states(stack)["review-1"] == "stopped"


def test_only_loopback_ports_are_published_and_no_socket_is_mounted(docker, stack):
    containers = json.loads(
        docker("inspect", *docker("compose", "ps", "-aq").stdout.split()).stdout
    )
    assert len(containers) > len(topology.parts())
    for container in containers:
        for bindings in (container["HostConfig"]["PortBindings"] or {}).values():
            assert {each["HostIp"] for each in bindings} == {"127.0.0.1"}
        assert not any("docker.sock" in each["Source"] for each in container["Mounts"])


def test_each_container_can_read_only_its_own_secrets(docker, stack):
    for part in topology.parts().values():
        if part.secrets and not part.one_shot:
            search = "find", "/secrets", "-type", "f", "-readable"
            files = docker("compose", "exec", "-T", part.name, *search, check=False).stdout.split()
            assert {file.split("/")[2] for file in files} == {part.name}


def test_a_failing_start_names_the_service_and_shows_its_log(checkout, shop, stack):
    with checkout.beginning_with("services/review/shop_review/__main__.py", "exit('no luck')"):
        failed = shop("roll", "review", check=False)
    assert "review-2 keeps exiting" in failed.stderr
    assert "no luck" in failed.stderr
    shop("roll", "review")
    assert [state for name, state in states(stack).items() if "review" in name] == ["ready"]


def test_another_home_runs_alongside_with_data_of_its_own(stack, sku, tmp_path):
    other = Stack(Home(tmp_path / "other $home, too"))
    try:
        shop_command(other.home, "up", "--runtime", "compose", "--port", "0")
        assert httpx.get(f"{other.url('shop')}/api/v1/products/{sku}").status_code == 404
        assert httpx.get(f"{stack.url('shop')}/api/v1/products/{sku}").status_code == 200
    finally:
        shop_command(other.home, "reset", "--yes")


def test_down_then_up_keeps_the_orders_though_the_port_is_taken(docker, shop, stack, sku, guest):
    order = guest.buy({sku: 1})
    shop("down")
    assert not docker("compose", "ps", "-aq").stdout
    with socket.create_server(("127.0.0.1", guest.base_url.port)):
        shop("up")
    guest.base_url = stack.url("shop") + "/api/v1"
    guest.reaches(order["id"], "paid")


def test_a_restore_brings_back_the_products_of_its_backup(shop, stack, sku, tmp_path):
    shop("backup", tmp_path / "shop.dump")
    with Staff(stack) as staff:
        later = staff.new_product()
    shop("restore", tmp_path / "shop.dump")
    assert httpx.get(f"{stack.url('shop')}/api/v1/products/{sku}").status_code == 200
    assert httpx.get(f"{stack.url('shop')}/api/v1/products/{later}").status_code == 404


def test_the_monolith_takes_over_the_same_orders(shop, sku, guest):
    order = guest.buy({sku: 1})
    shop("up", "--monolith")
    try:
        names = {each["name"] for each in json.loads(shop("status", "--json").stdout)["instances"]}
        assert names & {"monolith-1", "gateway-1", "order-1"} == {"monolith-1"}
        guest.reaches(order["id"], "paid")
        guest.buy({sku: 1})
        shop("scale", "monolith", "2")
        assert "120  monolith, 3 × 40" in shop("scale", "monolith", "3", check=False).stderr
    finally:
        shop("up")


def test_the_audit_finds_no_breach_after_all_of_that(shop, stack):
    assert json.loads(shop("audit", "--json").stdout)["ok"]
