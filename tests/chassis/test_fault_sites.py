import re

import pytest

from shop_chassis.faults import Fault
from shop_lab import faults
from shop_ops.errors import ShopError
from tests.clients import samples, shop_command


def check(part, stand_in=(), **fault):
    faults.require_reachable(Fault(target=part, since=0, **fault), part, stand_in)


@pytest.mark.parametrize(
    ("part", "fault", "reason"),
    [
        ("order", {"crash_at": "after:paymnt.Charg"}, "Did you mean payment.Charge?"),
        ("order", {"crash_at": "after:order.canceled"}, "Did you mean order.cancelled?"),
        ("order", {"crash_at": "during:order.decide"}, "Write before:STEP or after:STEP"),
        ("order", {"crash_at": "after:order.by_id"}, "has no step"),  # a read commits nothing
        ("payment", {"crash_at": "after:payment.Charge"}, "payment has no step"),  # order calls it
        ("payment", {"crash_at": "after:outbox.publish"}, "has no step"),
        ("redis", {"crash_at": "after:redis.pipeline"}, "Kill it instead"),
        ("order", {"crash_at": "after:order.decide", "delay": 1}, "A crash takes no delay"),
        ("payment", {"error": True, "caller": "gateway"}, "Its callers: order."),
        ("postgres", {"error": True, "caller": "gateway"}, "has no caller 'gateway'"),
        ("redis", {"error": True, "caller": "order"}, "Its callers: gateway, account."),
        ("order", {"error": True, "share": 0}, "could never strike"),
        ("order", {"error": True, "until": 0}, "could never strike"),
    ],
)
def test_a_fault_that_could_never_strike_is_refused(part, fault, reason):
    with pytest.raises(ShopError, match=re.escape(reason)):
        check(part, **fault)


@pytest.mark.parametrize(
    "code",
    [
        "database.write(f'points.{verb}', sql)",
        "STEP = 'points.award'; database.transaction(STEP)",
        "def commit(sql, step): database.write(step, sql)\ncommit('SELECT 1', 'points.award')",
    ],
)
def test_a_stand_in_brings_its_own_steps(tmp_path, code):
    (script := tmp_path / "mine.py").write_text(code)
    check("review", ["python", str(script)], crash_at="after:points.award")
    with pytest.raises(ShopError):
        check("review", crash_at="after:points.award")


@pytest.mark.parametrize("python", [["python3"], ["python", "-u"], ["python", "-X", "utf8"]])
def test_a_service_has_its_steps_however_python_is_started(python):
    check("review", [*python, "-m", "shop_order"], crash_at="after:payment.Charge")


def test_every_call_that_the_shop_has_made_is_a_step(stack, staff, guest):
    guest.buy({staff.new_product(): 1})
    made = {
        (labels["caller"], labels["method"])
        for labels, _ in samples(stack.runtime.instances(), "shop_calls_total")
        if labels["callee"] != "postgres"
    }
    assert ("payment", "provider/charges") in made
    steps = {part: faults.steps_of(part) for part in dict(made)}
    assert [(part, step) for part, step in made if step not in steps[part]] == []


def test_the_command_stores_no_fault_that_it_refuses(stack):
    options = "--crash-at", "after:paymnt.Charg"
    refused = shop_command(stack.home, "fault", "order", *options, check=False)
    assert refused.returncode == 1
    assert "payment.Charge" in refused.stderr
    assert stack.control.switches.faults() == []
