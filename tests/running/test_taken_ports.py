"""Another program binds a port after `shop` has chosen it, and before its owner could."""

import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

from shop_ops.errors import ShopError
from shop_ops.home import Home
from shop_ops.runtime.ports import SHOP, PortAllocator
from shop_ops.stack import Stack
from tests.clients import Staff, eventually, free_ports, mail_to, new_email
from tests.running.checkout import states

pytestmark = pytest.mark.long


class Impostor(BaseHTTPRequestHandler):
    """Says that it is ready, as an instance of another shop would."""

    def do_GET(self):
        with suppress(OSError):
            self.send_response(200)
            self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def own(tmp_path):
    stack = Stack(Home(tmp_path / "home"))
    yield stack
    stack.down()


@pytest.fixture
def to_steal(own, monkeypatch):
    """A set of keys such as "order-1:8000". Each port is taken the moment that it is let go."""
    keys, release = set(), PortAllocator.release

    def release_and_steal(claims, instance=None):
        release(claims, instance)
        for key in [key for key in keys if key.startswith(f"{instance}:")]:
            keys.remove(key)
            server = HTTPServer(("127.0.0.1", own.home.state().ports[key]), Impostor)
            threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
            thieves.enter_context(server)
            thieves.callback(server.shutdown)

    monkeypatch.setattr(PortAllocator, "release", release_and_steal)
    with ExitStack() as thieves:
        yield keys


def test_a_start_a_scale_and_a_roll_move_to_other_ports(own, to_steal):
    to_steal |= {"supervisor:9001", SHOP, "postgres-1:5432", "redis-1:6379", "mail-1:1025"}
    to_steal |= {"gateway-1:8000", "order-1:50051", "provider-1:8000"}
    own.up("local", 0)
    to_steal |= {"gateway-3:8000", "review-2:8000"}
    own.instances.scale("gateway", 3)
    own.instances.roll("review")
    own.instances.kill("gateway-2")
    own.instances.kill("gateway-3")

    assert to_steal == set()
    assert {name for name, state in states(own).items() if state != "ready"} == {
        "gateway-2",
        "gateway-3",
    }
    address = new_email()
    with Staff(own) as staff:
        staff.buy({staff.new_product(): 1}, email=address)
    eventually(lambda: mail_to(own, address), 20)
    assert "Bazarghar" in httpx.get(own.url("shop")).text


def test_a_port_that_was_asked_for_is_not_changed(own, to_steal):
    (port,) = free_ports(1)
    to_steal.add(SHOP)
    with pytest.raises(ShopError, match=f"Port {port} is taken"):
        own.up("local", port, only=["edge"])
