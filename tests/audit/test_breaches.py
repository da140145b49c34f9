"""Plant each kind of breach in a transaction that is rolled back, and see the audit catch it."""

import json
from datetime import timedelta

import asyncpg
import pytest

from shop.pricing.v1.events_pb2 import PriceChanged
from shop_ops.audit import Report, audit
from shop_ops.audit.run import check
from tests.clients import Shopper, shop_command, unique
from tests.live.poison import sql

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
    (
        "refund or release",
        """UPDATE "order".orders SET due_at = now(), cancelled_at = now() - interval '30 days'
           WHERE id = '{cancelled}'""",
    ),
    (
        "refund or release",
        """UPDATE "order".orders SET due_at = now(), placed_at = now() - interval '30 days'
           WHERE id = '{rejected}'""",
    ),
    (
        "refund or release",
        """UPDATE "order".orders SET due_at = now(), attempt = 1000 WHERE id = '{cancelled}'""",
    ),
    (
        "every subscriber",
        """DELETE FROM review.inbox_horizons;
           INSERT INTO "order".outbox (type, body, traceparent, created_at)
           VALUES ('shop.order.v9.NotInventedYet', '', '', now() - interval '2 hours')""",
    ),
    (
        "e-mail was sent",
        "UPDATE notification.messages SET sent_at = NULL WHERE order_id = '{paid}'",
    ),
    (
        "e-mail was sent",
        "INSERT INTO notification.outgoing VALUES (uuidv7(), 'reset', '', '2020-01-01', '')",
    ),
    ("password reset", "DELETE FROM notification.resets"),
    ("password reset", "INSERT INTO notification.resets SELECT uuidv7(), id FROM account.resets"),
    ("who signed in", "DELETE FROM review.adoptions WHERE guest_id = '{guest}'"),
    ("who signed in", "DELETE FROM notification.adoptions WHERE guest_id = '{guest}'"),
    ("who signed in", "INSERT INTO review.adoptions VALUES (uuidv7(), '{guest}')"),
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
        guest_id = sql(stack, f"""SELECT placed_by FROM "order".orders WHERE id = '{paid}'""")
        guest.post("/password-resets", json={"email": guest.sign_up()}).raise_for_status()
    report = await audit(stack.database_url())
    assert report.ok, report
    rejected = declined.get("order_id") or declined["id"]
    return {
        "sku": sku,
        "coupon": coupon,
        "guest": guest_id,
        "paid": paid,
        "cancelled": cancelled,
        "rejected": rejected,
    }


@pytest.fixture
async def admin(stack):
    connection = await asyncpg.connect(stack.database_url("postgres"))
    yield connection
    await connection.close()


async def breaches_after(admin, damage):
    report, transaction = Report(), admin.transaction(isolation="repeatable_read")
    await transaction.start()
    await admin.execute(damage)
    await check(admin, timedelta(minutes=15), report)
    await transaction.rollback()
    assert report.finished, report
    return report.breaches


@pytest.mark.parametrize(("invariant", "damage"), PLANTED, ids=[name for name, _ in PLANTED])
async def test_a_planted_breach_is_caught(history, admin, invariant, damage):
    breaches = await breaches_after(admin, damage.format(**history))
    details = [breach.detail for breach in breaches if invariant in breach.invariant]
    assert details, breaches
    if invariant == "refund or release":
        assert history["cancelled" if "{cancelled}" in damage else "rejected"] in details[0]


async def test_an_old_order_that_was_just_cancelled_is_no_breach(history, admin):
    breaches = await breaches_after(
        admin,
        f"""UPDATE "order".orders SET due_at = now(), placed_at = now() - interval '30 days'
            WHERE id = '{history["cancelled"]}';
            DELETE FROM notification.messages
            WHERE order_id = '{history["cancelled"]}' AND kind = 'refunded'""",
    )
    assert breaches == []


async def test_a_discarded_price_excuses_no_later_one(history, admin):
    sku = history["sku"]
    version = await admin.fetchval("SELECT version FROM pricing.prices WHERE sku = $1", sku)
    body = PriceChanged(sku=sku, version=version).SerializeToString().hex()
    discarded = f"""
        UPDATE catalog.prices SET price_minor = 1 WHERE sku = '{sku}';
        INSERT INTO catalog.discarded_letters VALUES
        (uuidv7(), 'pricing', 'shop.pricing.v1.PriceChanged', '\\x{body}', '', now(), '', now());"""
    assert await breaches_after(admin, discarded) == []
    later = f"UPDATE pricing.prices SET version = version + 1 WHERE sku = '{sku}'"
    (breach,) = await breaches_after(admin, discarded + later)
    assert sku in breach.detail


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
    breakable.instances.freeze("review")
    order = guest.buy({history["sku"]: 1})
    done = shop_command(breakable.home, "audit", "--json", "--wait", "1", check=False)
    verdict = json.loads(done.stdout)
    assert (done.returncode, verdict["ok"], verdict["breaches"]) == (2, False, [])
    assert "have not reached" in verdict["unfinished"]
    assert any(f"{order['id']} has not reached review" in each for each in verdict["in_flight"])
