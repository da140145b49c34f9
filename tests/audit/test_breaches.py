"""Plant each kind of breach in a transaction that is rolled back, and see the audit catch it."""

import json
from datetime import timedelta

import asyncpg
import pytest

from shop_lab.audit import Report, audit
from shop_lab.audit.run import check
from tests.clients import Shopper, shop_command, unique

NEW_CHARGE = "INSERT INTO provider.charges (order_id, amount_minor, status) VALUES"
PLANTED = [
    ("one charge", NEW_CHARGE + " ('{paid}', 16450, 'succeeded')"),
    ("one charge", "DELETE FROM provider.charges WHERE order_id = '{paid}'"),
    ("one charge", "UPDATE provider.charges SET amount_minor = 1 WHERE order_id = '{paid}'"),
    ("one charge", "UPDATE provider.charges SET status = 'refunded' WHERE order_id = '{paid}'"),
    (
        "one charge",
        "UPDATE provider.charges SET status = 'succeeded' WHERE order_id = '{rejected}'",
    ),
    (
        "one charge",
        "UPDATE provider.charges SET status = 'succeeded' WHERE order_id = '{cancelled}'",
    ),
    ("lacks an order", NEW_CHARGE + " ('nobody', 500, 'succeeded')"),
    ("lacks an order", """DELETE FROM "order".orders WHERE id = '{paid}'"""),
    ("payment's records", "DELETE FROM payment.payments WHERE order_id = '{paid}'"),
    ("add up", """UPDATE "order".orders SET unit_prices = ARRAY[1] WHERE id = '{paid}'"""),
    ("conserved", "UPDATE inventory.stock SET available = available + 1 WHERE sku = '{sku}'"),
    (
        "never negative",
        """ALTER TABLE inventory.stock DROP CONSTRAINT stock_available_check;
           UPDATE inventory.stock SET available = available - 500 WHERE sku = '{sku}';
           INSERT INTO inventory.adjustments (sku, units) VALUES ('{sku}', -500)""",
    ),
    (
        "hold their stock",
        "UPDATE inventory.reservations SET state = 'released' WHERE order_id = '{paid}'",
    ),
    (
        "hold their stock",
        "UPDATE inventory.reservations SET state = 'held' WHERE order_id = '{cancelled}'",
    ),
    ("hold their coupon", "UPDATE pricing.coupon_holds SET held = false WHERE order_id = '{paid}'"),
    ("uses are counted", "UPDATE pricing.coupons SET uses = uses + 1 WHERE code = '{coupon}'"),
    ("stuck", """UPDATE "order".orders SET status = 'pending' WHERE id = '{paid}'"""),
    (
        "stuck",
        """UPDATE "order".orders SET status = 'pending', due_at = now(),
           placed_at = now() - interval '1 hour' WHERE id = '{paid}'""",
    ),
    ("one notification", "DELETE FROM notification.messages WHERE order_id = '{rejected}'"),
    (
        "one notification",
        "UPDATE notification.messages SET order_id = '{paid}' WHERE order_id = '{cancelled}'",
    ),
    ("in review", "DELETE FROM review.purchases WHERE order_id = '{paid}'"),
    ("in review", "UPDATE review.purchases SET order_id = '{paid}' WHERE order_id = '{cancelled}'"),
    ("once in catalog", "UPDATE catalog.sales SET units = units + 1 WHERE sku = '{sku}'"),
    ("copy of each price", "UPDATE catalog.prices SET price_minor = 1 WHERE sku = '{sku}'"),
    (
        "dead letter",
        "INSERT INTO review.dead_letters VALUES (uuidv7(), 'order', 'T', '', '', now(), 'no')",
    ),
]


@pytest.fixture(scope="module")
async def history(stack, staff):
    """An order of each kind, in a shop that the audit finds sound."""
    sku, coupon = staff.new_product(), unique("AUDIT").upper()
    staff.put(f"/staff/coupons/{coupon}", json={"percent_off": 5}).raise_for_status()
    with Shopper(stack) as guest:
        paid, cancelled = guest.buy({sku: 1}, coupon=coupon)["id"], guest.buy({sku: 1})["id"]
        guest.post(f"/orders/{cancelled}/cancel").raise_for_status()
        declined = guest.order({sku: 1}, card="tok_declined").json()
    report = await audit(stack.database_url())
    assert report.ok, report
    rejected = declined.get("order_id") or declined["id"]
    return {
        "sku": sku,
        "coupon": coupon,
        "paid": paid,
        "cancelled": cancelled,
        "rejected": rejected,
    }


@pytest.fixture
async def admin(stack):
    connection = await asyncpg.connect(stack.database_url("postgres"))
    yield connection
    await connection.close()


@pytest.mark.parametrize(("invariant", "damage"), PLANTED, ids=[name for name, _ in PLANTED])
async def test_a_planted_breach_is_caught(history, admin, invariant, damage):
    report = Report()
    await admin.transaction(isolation="repeatable_read").start()  # and never committed
    await admin.execute(damage.format(**history))
    await check(admin, timedelta(minutes=15), report)
    assert any(invariant in breach.invariant for breach in report.breaches), report


async def test_the_command_exits_1_on_a_breach_and_0_once_it_is_mended(stack, history, admin):
    await admin.execute(NEW_CHARGE + " ('planted', 500, 'succeeded')")
    try:
        done = shop_command(stack.home, "audit", "--json", check=False)
    finally:
        await admin.execute("DELETE FROM provider.charges WHERE order_id = 'planted'")
    verdict = json.loads(done.stdout)
    assert (done.returncode, verdict["ok"]) == (1, False)
    assert "planted" in verdict["breaches"][0]["detail"]
    assert "Nothing was lost" in shop_command(stack.home, "audit").stdout


@pytest.mark.separate_processes
def test_the_command_exits_2_while_work_cannot_finish(breakable, history, guest):
    breakable.freeze("review")
    guest.buy({history["sku"]: 1})
    done = shop_command(breakable.home, "audit", "--json", "--wait", "1", check=False)
    verdict = json.loads(done.stdout)
    assert (done.returncode, verdict["ok"], verdict["breaches"]) == (2, False, [])
    assert "have not reached" in verdict["unfinished"]
