"""The live view in a real browser."""

import json
import re
import threading
from contextlib import contextmanager
from dataclasses import asdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import combinations

import pytest
from playwright.sync_api import expect
from redis import Redis

from shop_chassis.control import REGISTRY, Registration
from tests.live.poison import MARKUP, purchases, refusing


@pytest.fixture
def view(stack, new_page):
    page = new_page()
    page.goto(stack.url("lab"))
    return page


def node(view, name):
    return view.locator(f"[data-node={name}]")


@contextmanager
def serving(body, content_type):
    """Another server on this machine, which gives one answer to every GET."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("content-type", content_type)
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.mark.separate_processes
def test_killing_pricing_changes_the_map_and_degrades_the_product_page(
    breakable, view, page, staff
):
    page.goto(f"/products/{staff.new_product()}")
    expect(page.locator("main")).not_to_contain_text("Last known price")
    expect(node(view, "pricing")).to_contain_text(re.compile("ready|events"))

    node(view, "pricing").click()
    view.get_by_role("button", name="Kill").click()
    expect(node(view, "pricing")).to_have_accessible_name("pricing: down")
    expect(view.locator("#banner")).to_contain_text("pricing-1 down")
    expect(view.locator("#goodput")).to_contain_text("pricing-1 down")
    page.reload()
    expect(page.locator("main")).to_contain_text(re.compile("Last known price|Price coming"))
    expect(view.locator("[data-hop='gateway pricing']")).to_contain_text("fallbacks/s")

    view.get_by_role("button", name="Start", exact=True).click()
    expect(node(view, "pricing")).to_have_accessible_name("pricing: ready")


def test_an_order_shows_its_waterfall_and_its_dead_letter_is_replayed(stack, view, staff, guest):
    sku = staff.new_product()
    with refusing(stack, sku):
        guest.headers["sec-fetch-mode"] = "navigate"  # as a click in a browser, so it is traced
        order = guest.buy({sku: 1})
        expect(view.locator("#dead-letters li")).to_contain_text(MARKUP)
    assert view.locator("#dead-letters img").count() == 0
    view.get_by_label("Find a trace").fill(order["id"])
    view.get_by_role("button", name="Replay", exact=True).click()
    expect(view.locator("#waterfall")).to_contain_text("checkout saga")
    expect(view.locator("#waterfall")).to_contain_text("provider POST /charges")
    expect(view.locator("#dead-letters")).to_contain_text("1 applied")
    assert purchases(stack, sku) == 1


@pytest.mark.long
def test_a_dead_letter_is_discarded_once_that_is_confirmed(stack, view, staff, guest):
    sku = staff.new_product()
    with refusing(stack, sku):
        guest.buy({sku: 1})
        expect(view.locator("#dead-letters li")).to_contain_text(MARKUP)
    view.once("dialog", lambda dialog: dialog.accept())
    view.get_by_role("button", name="Discard").click()
    expect(view.locator("#dead-letters")).to_contain_text("1 discarded")
    expect(view.locator("#dead-letters li")).to_have_count(0)
    assert purchases(stack, sku) == 0


def test_a_ninth_service_gets_a_place_of_its_own(stack, view):
    hops = [{"caller": "loyalty", "callee": callee} for callee in ("order", "account")]
    metrics = json.dumps([("shop_breaker_state", hop, 0) for hop in hops])
    redis = Redis.from_url(stack.redis_url())
    with redis, serving(metrics, "application/json") as probe_url:
        entry = Registration("loyalty", "loyalty-1", "", probe_url)
        redis.hset(REGISTRY, entry.instance, json.dumps(asdict(entry)))
        try:
            expect(view.locator("[data-hop='loyalty order']")).to_be_visible()
            boxes = view.locator("[data-node]").evaluate_all(
                "all => all.map(each => each.getBoundingClientRect().toJSON())"
            )
        finally:
            redis.hdel(REGISTRY, "loyalty-1")
    for a, b in combinations(boxes, 2):
        apart = a["right"] <= b["left"] or b["right"] <= a["left"]
        assert apart or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]
    expect(node(view, "loyalty")).to_have_count(0)


def test_a_page_on_another_port_cannot_press_read_or_frame(stack, browser):
    with serving("<body>", "text/html") as elsewhere, browser.new_page() as page:
        page.goto(elsewhere)
        read = page.evaluate(
            """async lab => {
                const body = JSON.stringify({action: "fail", value: "review"});
                const json = {"content-type": "application/json"};
                const frame = Object.assign(document.createElement("iframe"), {src: lab});
                document.body.append(frame);
                await new Promise(loaded => frame.onload = loaded);
                const tries = await Promise.allSettled([
                    fetch(lab + "/api/actions", {method: "POST", body, headers: json}),
                    fetch(lab + "/api/actions", {method: "POST", body, mode: "no-cors"}),
                    fetch(lab + "/api/traces"),
                ]);
                return tries.map(each => each.status);
            }""",
            stack.url("lab"),
        )
        assert read == ["rejected"] * 3
        assert not page.frames[1].url.startswith(stack.url("lab"))
    assert not stack.control.switches.faults()
