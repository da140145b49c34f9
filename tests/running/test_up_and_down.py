"""Starting and stopping the local runtime. The slow cases are in test_bad_starts.py."""

import os
import socket

import pytest

from shop_ops.home import Home
from tests.clients import shop_command
from tests.running.checkout import pids, processes_of, states


@pytest.mark.separate_processes
@pytest.mark.long
def test_a_second_up_restarts_nothing_and_keeps_what_staff_changed(stack, staff, guest):
    product = guest.get("/products").json()["items"][0]
    path, price = f"/staff/products/{product['sku']}", product["price_minor"]
    staff.put(path, json={"price_minor": price + 100}).raise_for_status()
    before = pids(stack)
    try:
        said = shop_command(stack.home, "up").stdout
        assert stack.url("shop") in said
        assert "Starting" not in said
        assert pids(stack) == before
        assert guest.get(f"/products/{product['sku']}").json()["price_minor"] == price + 100
    finally:
        staff.put(path, json={"price_minor": price}).raise_for_status()


@pytest.mark.separate_processes
def test_asking_for_a_taken_port_is_refused_and_the_shop_stays_where_it_is(stack, guest):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refused = shop_command(stack.home, "up", "--port", str(port), check=False)
    assert refused.returncode == 1
    assert f"Port {port} is taken" in refused.stderr
    assert guest.get("/products").status_code == 200


def test_each_process_leads_a_session_and_so_gets_its_own_share_of_the_cpu(stack):
    running = [each.pid for each in stack.runtime.instances() if each.pid]
    assert len(running) > 1
    assert [(os.getsid(pid), os.getpgid(pid)) for pid in running] == [(pid, pid) for pid in running]


def test_reset_deletes_nothing_without_yes(stack, guest):
    assert "--yes" in shop_command(stack.home, "reset", check=False).stderr
    assert guest.get("/products").status_code == 200


def test_commands_on_a_home_with_no_shop_say_what_to_do(tmp_path):
    refused = shop_command(Home(tmp_path), "status", check=False)
    assert refused.stderr == f"shop: There is no shop in {tmp_path} yet. Run `shop up`.\n"


@pytest.mark.separate_processes
@pytest.mark.long
def test_down_leaves_no_process_and_up_brings_every_order_back(stack, staff, guest):
    order = guest.buy({staff.new_product(): 1})
    stack.instances.freeze("review")
    assert len(processes_of(stack.home)) >= len(states(stack))
    try:
        shop_command(stack.home, "down")
        assert processes_of(stack.home) == []
        assert set(states(stack).values()) == {"stopped"}
        host, port = stack.runtime.address("order", 8000).split(":")
        with socket.create_server((host, int(port))):  # another program has moved in meanwhile
            shop_command(stack.home, "up")
    finally:
        stack.up()
    assert set(states(stack).values()) == {"ready"}
    assert guest.get(f"/orders/{order['id']}").json() == order
