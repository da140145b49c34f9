import json

import pytest

from shop_ops.audit import audit
from tests.clients import eventually, shop_command
from tests.live.poison import purchases, refusing, sql


def test_a_dead_letter_is_listed_kept_while_it_fails_and_applied_once(stack, staff, guest):
    def shop(*arguments):
        return shop_command(stack.home, "dead-letters", *arguments, check=False)

    sku = staff.new_product()
    with refusing(stack, sku):
        guest.buy({sku: 1})
        eventually(lambda: sql(stack, "SELECT count(*) FROM review.dead_letters"))
        (letter,) = json.loads(shop("list", "--json").stdout)
        assert (letter["consumer"], letter["type"]) == ("review", "shop.order.v1.OrderPaid")
        assert "violates check constraint" in letter["error"]
        again = shop("replay", letter["id"])
        assert (again.returncode, again.stdout) == (1, "review: 1 failed again\n")
    fixed = shop("replay", "--all")
    assert (fixed.returncode, fixed.stdout) == (0, "review: 1 applied\n")
    assert purchases(stack, sku) == 1
    assert not sql(stack, "SELECT count(*) FROM review.dead_letters")


@pytest.mark.long
async def test_a_discarded_letter_is_on_record_and_the_audit_passes_again(stack, staff, guest):
    sku = staff.new_product()
    with refusing(stack, sku):
        guest.buy({sku: 1})
        event_id = str(eventually(lambda: sql(stack, "SELECT event_id FROM review.dead_letters")))
    assert event_id in str((await audit(stack.database_url())).breaches)
    done = shop_command(stack.home, "dead-letters", "discard", event_id)
    assert done.stdout == "review: 1 discarded\n"
    report = await audit(stack.database_url())
    assert report.ok and report.discarded, report
    assert purchases(stack, sku) == 0
    assert event_id in shop_command(stack.home, "dead-letters", "list", "--discarded").stdout
