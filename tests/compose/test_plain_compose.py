"""docker-compose.yml alone, with no `shop` command, and with a proxy in Docker's configuration."""

import pytest

from tests.clients import Shopper, charges, eventually
from tests.compose.plain import Plain
from tests.compose.renewing import check_renewal
from tests.live.lab import Lab

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def stack(checkout, tmp_path_factory):
    plain = Plain(checkout)
    try:
        plain.compose("build")
        plain.configure_a_dead_proxy(tmp_path_factory.mktemp("docker"))
        plain.up()
        yield plain
    finally:
        plain.compose("down", "--volumes")


def test_a_seed_product_can_be_bought_with_one_gateway_killed(checkout, stack):
    checkout.run("docker", "kill", stack.compose("ps", "--quiet", "gateway").split()[0])
    with Shopper(stack) as guest:
        skus = [each["sku"] for each in guest.get("/products").json()["items"]]
        order = guest.buy({next(filter(guest.available, skus)): 1})
    assert charges(stack, order["id"]) == [("succeeded", order["total_minor"])]


def test_traces_reach_the_live_view_past_the_proxy(stack):
    assert "127.0.0.1:9" in stack.compose("exec", "-T", "edge", "printenv", "HTTP_PROXY")
    with Shopper(stack) as guest, Lab(stack) as lab:
        eventually(lambda: guest.get("/products").is_success and lab.get("/api/traces").json())


def test_a_certificate_is_renewed_without_a_person(stack):
    check_renewal(stack.compose)


def test_a_button_of_the_live_view_gives_the_command_to_copy(stack):
    with Lab(stack) as lab:
        lab.shows("pricing", "ready")
        assert lab.press("kill", "pricing").json()["copy"] == "docker compose kill pricing"


def test_replicas_find_out_their_own_names(stack):
    log = stack.compose("logs", "--no-log-prefix", "gateway")
    assert "gateway-1" in log
    assert "gateway-2" in log


def test_the_health_check_tells_a_good_answer_from_a_bad_one(checkout, stack):
    probe = "docker", "compose", "exec", "-T", "order", "bash", "/app/deploy/probe.sh"
    assert checkout.run(*probe, "8000", "/ready", check=False).returncode == 0
    assert checkout.run(*probe, "8000", "/missing", check=False).returncode == 1
    assert checkout.run(*probe, "8001", "/ready", check=False).returncode == 1


def test_shop_says_why_it_cannot_drive_this_stack(checkout, stack):
    assert "plain `docker compose up`" in checkout.shop("kill", "pricing", check=False).stderr
