"""Staff's writes while a service is dead, or does the work and loses its answer."""

import time
from contextlib import contextmanager

import pytest

from shop_chassis.faults import Fault
from shop_lab.faults import inject
from shop_ops.catalog_files.client import signed_in
from shop_ops.catalog_files.upload import resumable_run, upload
from shop_ops.errors import ShopError
from tests.clients import eventually, shop_command, unique
from tests.pages.conftest import clerk  # noqa: F401

pytestmark = [pytest.mark.long, pytest.mark.separate_processes]


@pytest.fixture
def outage(breakable, staff):
    @contextmanager
    def of(service, **how):
        sku = staff.new_product()
        if how.get("drop_reply"):  # the work must be done, and an open breaker would not send it
            breakable.control.change_policy({f"calls.gateway.{service}.breaker": False})
        inject(breakable, Fault(target=service, caller="gateway", since=0, **how))
        yield
        breakable.instances.heal()
        change = {"price_minor": 1, "available": 1}
        eventually(  # until every gateway's breaker has closed
            lambda: all(
                staff.put(f"/staff/products/{sku}", json=change).is_success for _ in range(8)
            )
        )

    return of


def test_stock_resent_as_the_503_advises_sells_once(outage, staff, guest):
    path = f"/staff/products/{(sku := staff.new_product(available=0))}"
    request = {"json": {"available": 20}, "headers": {"idempotency-key": unique("key")}}
    with outage("inventory", drop_reply=True):
        assert "safe to resend" in staff.put(path, **request).json()["detail"]
        keyless = staff.put(path, json={"available": 20}).json()["detail"]
        assert "safe to resend" not in keyless
        guest.buy({sku: 15})
    assert staff.put(path, **request).json()["available"] == 5


def test_an_import_that_is_run_again_brings_back_no_sold_unit(
    outage, stack, staff, guest, tmp_path
):
    sku, file = staff.new_product(available=0), tmp_path / "products.csv"
    file.write_text(f"sku,name,category,price,stock\n{sku},Tea,,5,20\n")
    change = {"name": "Tea", "category": "", "price_minor": 500, "available": 20}
    with outage("inventory", drop_reply=True):
        with (
            signed_in(stack.url("shop"), stack.staff(), timeout=0) as client,
            pytest.raises(ShopError),
            resumable_run(stack.home, file, [(sku, change)]) as run,
        ):
            upload(client, [(sku, change)], run=run)
        guest.buy({sku: 15})
    shop_command(stack.home, "import", file, "--set-stock")
    eventually(lambda: staff.get(f"/products/{sku}").json()["name"] == "Tea")
    eventually(lambda: staff.available(sku) == 5)
    shop_command(stack.home, "import", file, "--set-stock")  # a new import
    eventually(lambda: staff.available(sku) == 20)


@pytest.mark.parametrize("service", ["inventory", "pricing", "catalog"])
def test_a_save_with_a_service_down_changes_nothing(outage, clerk, staff, service):  # noqa: F811
    opened = clerk.open(path := f"/staff/products/{staff.new_product(100_00, 5)}")
    typed = {"name": "Typed", "price": "120", "available": "7"}
    with outage(service, error=True):
        failed = clerk.submit(opened, path, **typed)
    assert (failed.status, "This was not saved." in failed.text) == (503, True)
    assert typed.items() <= failed.forms[path].items()
    form = clerk.open(path).forms[path]
    assert (form["price"], form["available"]) == ("100.00", "5")
    form = clerk.submit(failed, path).forms[path]
    assert [form[name] for name in typed] == ["Typed", "120.00", "7"]


def test_stock_saved_without_an_answer_is_not_added_twice(outage, clerk, staff, guest):  # noqa: F811
    opened = clerk.open(path := f"/staff/products/{(sku := staff.new_product(available=5))}")
    with outage("inventory", drop_reply=True):
        failed = clerk.submit(opened, path, available="20")
        guest.buy({sku: 15})
    assert "may or may not have been saved" in failed.text
    assert clerk.submit(failed, path, name="Edited too").status == 409
    assert clerk.submit(failed, path).forms[path]["available"] == "5"


def test_a_coupon_typed_back_after_a_lost_answer_is_changed_back(outage, clerk, staff):  # noqa: F811
    staff.put(action := f"/staff/coupons/{unique('0').upper()}", json={"percent_off": 10})
    opened = clerk.open("/staff/coupons")
    with outage("pricing", drop_reply=True):
        failed = clerk.submit(opened, action, percent_off="90")
    assert clerk.open("/staff/coupons").forms[action]["percent_off"] == "90"
    clerk.submit(failed, action, percent_off="10")
    assert clerk.open("/staff/coupons").forms[action]["percent_off"] == "10"


def test_a_save_that_stops_half_way_says_how_far_it_got(breakable, clerk, staff):  # noqa: F811
    opened = clerk.open(path := f"/staff/products/{staff.new_product(100_00, 5)}")
    inject(breakable, Fault(target="pricing", crash_at="after:price.set", since=time.time()))
    failed = clerk.submit(opened, path, name="Typed", price="120", available="7")
    assert "Units in stock This was saved." in failed.text
    assert "Price in taka This may or may not have been saved." in failed.text
    assert "Name in English This was not saved." in failed.text
    breakable.instances.heal()

    def typed_back():
        page = clerk.submit(failed, path, price="100.00")
        return page.status == 200 and page.forms[path]

    form = eventually(typed_back, within=30)
    assert (form["name"], form["price"], form["available"]) == ("Typed", "100.00", "7")


def test_a_coupon_switched_off_on_and_off_through_lost_answers_is_off(outage, clerk, staff):  # noqa: F811
    staff.put(action := f"/staff/coupons/{unique('0').upper()}", json={"percent_off": 10})
    page = clerk.open("/staff/coupons")
    for active in "", "on":
        with outage("pricing", drop_reply=True):
            page = clerk.submit(page, action, active=active)
        assert page.status == 503
        assert clerk.open("/staff/coupons").forms[action].get("active", "") == active
    assert clerk.submit(page, action, active="").status == 200
    assert not clerk.open("/staff/coupons").forms[action].get("active")


def test_a_stock_form_sent_again_as_it_came_back_is_a_repeat(outage, clerk, staff, guest):  # noqa: F811
    page = clerk.open(path := f"/staff/products/{(sku := staff.new_product(available=5))}")
    with outage("inventory", drop_reply=True):
        page = clerk.submit(clerk.submit(page, path, available="20"), path)
        guest.buy({sku: 15})
    saved = clerk.submit(page, path)
    assert (saved.status, saved.forms[path]["available"]) == (200, "5")


@pytest.mark.parametrize("opened_blank", [True, False])
def test_following_a_stock_forms_advice_brings_back_no_sold_unit(
    outage,
    clerk,  # noqa: F811
    staff,
    guest,
    opened_blank,
):
    page = clerk.open(path := f"/staff/products/{(sku := staff.new_product(available=5))}")
    with outage("inventory", drop_reply=True):
        if opened_blank:
            page = clerk.open(path)
            assert page.forms[path]["available"] == ""
        page = clerk.submit(page, path, available="20")
        guest.buy({sku: 15})
    refused = clerk.submit(page, path, **{} if opened_blank else {"name": "Edited too"})
    form = clerk.submit(refused, path).forms[path]
    assert (form["available"], form["name"]) == ("5", sku if opened_blank else "Edited too")
    assert "Your earlier save may have gone through" in refused.text
