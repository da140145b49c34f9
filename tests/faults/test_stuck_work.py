"""Slow handlers, outages and refunds that fail, on the running shop and with its real limits."""

import json
import time
from contextlib import contextmanager

import pytest

from tests.clients import eventually, shop_command
from tests.live.poison import purchases, sql

pytestmark = pytest.mark.long

DEAD_LETTERS = "SELECT count(*) FROM review.dead_letters"
SLEEPERS = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"


@contextmanager
def slow(stack, sku, seconds):
    """Review takes this long over each purchase of the product."""
    sql(
        stack,
        f"""CREATE FUNCTION review.linger() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN PERFORM pg_sleep({seconds}); RETURN NEW; END $$""",
    )
    try:
        sql(
            stack,
            f"""CREATE TRIGGER linger BEFORE INSERT ON review.purchases FOR EACH ROW
                WHEN (NEW.sku = '{sku}') EXECUTE FUNCTION review.linger()""",
        )
        yield
    finally:
        sql(stack, "DROP FUNCTION review.linger CASCADE")


def audit(stack, *options):
    done = shop_command(stack.home, "audit", "--json", *options, check=False)
    return done.returncode, json.loads(done.stdout)


@pytest.mark.separate_processes
def test_a_backlog_that_is_too_slow_for_one_batch_is_applied(breakable, staff, guest):
    sku = staff.new_product()
    breakable.instances.kill("review")
    for _ in range(20):
        guest.buy({sku: 1})
    with slow(breakable, sku, 0.45):
        breakable.instances.start("review")
        eventually(lambda: purchases(breakable, sku) == 20, 45)
    assert audit(breakable)[0] == 0


def test_an_event_that_hangs_becomes_a_dead_letter_and_the_next_is_applied(stack, staff, guest):
    hangs, fine = staff.new_product(), staff.new_product()
    with slow(stack, hangs, 600):
        guest.buy({hangs: 1})
        guest.buy({fine: 1})
        eventually(lambda: purchases(stack, fine) == 1 and sql(stack, DEAD_LETTERS) == 1, 60)
    assert shop_command(stack.home, "dead-letters", "replay", "--all").stdout
    assert audit(stack)[0] == 0


@pytest.mark.parametrize(("strike", "seconds"), [("freeze", 13), ("kill", 0)])
def test_postgres_failing_under_a_slow_handler_makes_no_dead_letter(
    breakable, staff, guest, strike, seconds
):
    sku = staff.new_product()
    with slow(breakable, sku, 4):
        guest.buy({sku: 1})
        eventually(lambda: sql(breakable, SLEEPERS))
        getattr(breakable.instances, strike)("postgres")
        time.sleep(seconds)  # past every time limit
        breakable.instances.start("postgres")
        eventually(lambda: purchases(breakable, sku) == 1, 30)
    assert sql(breakable, DEAD_LETTERS) == 0


def test_a_refund_that_keeps_failing_is_named_and_then_a_breach(breakable, staff, guest):
    order = guest.buy({staff.new_product(): 1})["id"]
    shop_command(breakable.home, "fault", "payment", "--error")
    guest.post(f"/orders/{order}/cancel").raise_for_status()
    code, report = audit(breakable, "--wait", "0")
    assert code == 2
    assert any(f"{order} is being refunded" in each for each in report["in_flight"])

    aged = "cancelled_at = cancelled_at - interval '30 days'"
    sql(breakable, f"""UPDATE "order".orders SET {aged} WHERE id = '{order}'""")
    code, report = audit(breakable, "--wait", "0")
    assert code == 1
    assert order in report["breaches"][0]["detail"]

    breakable.instances.heal()
    assert audit(breakable)[0] == 0


def test_an_e_mail_that_is_deferred_is_named_and_not_waited_for(stack):
    """The row is as the mailer leaves it after a 450, two hours in."""
    mail = sql(
        stack,
        """INSERT INTO notification.outgoing
           VALUES (uuidv7(), 'reset', '', now() - interval '2h', '', now() + '30 minutes')
           RETURNING id""",
    )
    try:
        began = time.monotonic()
        code, report = audit(stack)
    finally:
        sql(stack, f"DELETE FROM notification.outgoing WHERE id = '{mail}'")
    assert time.monotonic() - began < 30
    assert (code, report["ok"]) == (2, False)
    assert "deferred" in report["unfinished"]
    assert any(f"{mail} is not sent yet. Its next try is at" in e for e in report["in_flight"])
