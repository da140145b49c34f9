import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from shop_ops import project
from tests.clients import eventually, free_ports, shop_command

# These tests are about counting, so a slow machine must not fail them.
UNHURRIED = ("--max-p99", "60000")


def locust(name, *options):
    return [sys.executable, "-m", "locust", "-f", project.ROOT / f"loadtests/{name}.py", *options]


def figures(output, stage="whole run"):
    names = ["offered", "achieved", "p50", "p99", "degraded", "refused", "failed", "refreshes"]
    row = re.search(rf"^ *{stage} +(\d.*)$", output, re.MULTILINE)
    assert row, output
    return dict(zip(names, map(int, row[1].replace(",", "").split()), strict=True))


def load(stack, *arguments):
    return shop_command(stack.home, "load", *arguments, check=False)


def test_a_load_shows_offered_beside_achieved_writes_a_report_and_ends_with_the_audit(stack):
    done = load(stack, "steady", "--rate", "10", "--duration", "2s", "--", *UNHURRIED)
    whole = figures(done.stdout)
    assert whole["offered"] >= 5 and whole["achieved"] >= 5 and whole["failed"] == 0
    assert "Every threshold was met" in done.stdout
    assert "each paid order has exactly one charge" in done.stdout
    report = Path(re.search(r"Report: (.*)", done.stdout)[1])
    assert "/products/{sku}" in report.read_text() or "/categories" in report.read_text()
    report.unlink()


def test_no_traffic_is_a_failure():
    command = locust("steady", "--headless", "--host", f"http://127.0.0.1:{free_ports(1)[0]}")
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 1
    assert "no traffic was sent" in done.stdout and "Traceback" not in done.stderr


@pytest.mark.long
def test_a_slow_shop_gets_the_same_load_and_refreshes_and_misses_the_threshold(breakable):
    shop_command(breakable.home, "policy", "use", "naive")
    shop_command(breakable.home, "fault", "pricing", "--delay", "2500ms", "--from", "gateway")
    done = load(breakable, "steady", "--rate", "10", "--duration", "4s")
    whole = figures(done.stdout)
    assert whole["offered"] >= 9 and whole["refreshes"] >= 10 and whole["p99"] >= 6000
    assert done.returncode == 1 and "FAILED" in done.stdout


@pytest.mark.long
def test_the_sale_has_three_stages_with_workers_and_leaves_real_stock_alone(stack, guest):
    before = guest.available("RICE-MINIKET-5KG")
    options = "--rate", "60", "--duration", "16s", "--", "--processes", "2", *UNHURRIED
    done = load(stack, "eid-sale", *options, "--master-bind-host", "127.0.0.1")
    assert done.returncode == 0, done.stdout + done.stderr
    assert figures(done.stdout, "before")["offered"] == pytest.approx(8, abs=3)
    assert figures(done.stdout, "the sale")["offered"] == pytest.approx(60, abs=12)
    assert guest.available("RICE-MINIKET-5KG") == before


@pytest.mark.long
@pytest.mark.parametrize("_again", range(2))
def test_a_flash_sale_sells_out_each_time_and_no_more(stack, guest, _again):
    done = load(stack, "flash-sale", "--rate", "80", "--duration", "11s", "--", *UNHURRIED)
    assert done.returncode == 0, done.stdout + done.stderr
    paid, late = map(int, re.search(r'(\d+) were told "paid", and (\d+)', done.stdout).groups())
    assert 0 < paid <= 500 and late > 0
    assert guest.available("LOAD-TEST-FLASH") == 0


@pytest.mark.long
def test_the_ramp_stops_where_the_shop_breaks(breakable):
    # A gateway with two slots, each held for 100 ms, serves 20 requests a second.
    shop_command(breakable.home, "policy", "set", "serving.request_slots=2")
    shop_command(breakable.home, "fault", "gateway", "--delay", "100ms")
    done = load(breakable, "ramp", "--rate", "120", "--duration", "40s", "--", *UNHURRIED)
    assert re.search(r"It held \d+/s, and broke at [1-6]\d/s", done.stdout), done.stdout
    assert "120/s" not in done.stdout


@pytest.mark.long
def test_a_file_runs_under_the_web_ui_twice_with_no_staff_password(stack):
    port = str(free_ports(1)[0])
    options = "--web-host", "127.0.0.1", "--web-port", port, "--host", stack.url("shop")
    environment = {k: v for k, v in os.environ.items() if not k.startswith("SHOP_STAFF")}
    ui = httpx.Client(base_url=f"http://127.0.0.1:{port}")

    def stats():
        with suppress(httpx.TransportError):
            return ui.get("/stats/requests").json()

    with subprocess.Popen(
        locust("steady", *options), env=environment, stdin=subprocess.DEVNULL
    ) as process:
        try:
            eventually(stats, 30)
            for _ in range(2):
                ui.post("/swarm", data={"user_count": 10, "spawn_rate": 10, "run_time": "5s"})
                eventually(lambda: stats()["user_count"] == 10)
                eventually(lambda: stats()["state"] == "stopped", 20)
                total = stats()["stats"][-1]
                assert total["num_requests"] >= 30 and total["num_failures"] == 0
        finally:
            process.terminate()
