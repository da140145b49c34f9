from shop_chassis.faults import Fault
from shop_lab.faults import inject
from tests.clients import eventually, unique


def test_saving_a_name_leaves_stock_and_price_as_they_are_now(clerk, staff, guest):
    sku = staff.new_product(price_minor=100_00, available=10)
    opened = clerk.open(path := f"/staff/products/{sku}")
    assert opened.forms[path]["available"] == "10"
    guest.buy({sku: 3})
    staff.put(path, json={"price_minor": 120_00})

    mistaken = clerk.submit(opened, path, name=" ")
    assert mistaken.status == 422
    saved = clerk.submit(mistaken, path, name="A better name").forms[path]
    assert (saved["name"], saved["available"], saved["price"]) == ("A better name", "7", "120.00")


def test_a_new_price_and_stock_show_in_the_shop(clerk, visitor, staff):
    sku = staff.new_product()
    clerk.fill(f"/staff/products/{sku}", price=" ১,২৫০.৫ ", available="৪")
    eventually(lambda: "৳1,250.50 Only 4 left" in visitor.open(f"/products/{sku}").text)


def test_a_price_with_three_decimals_is_refused_and_not_rounded(clerk, staff):
    page = clerk.fill(f"/staff/products/{staff.new_product()}", price="9.999")
    assert page.status == 422
    assert "from 0.01 to 10,000,000 taka, with two decimals at most" in page.text


def test_a_new_product_cannot_replace_an_old_one(clerk, staff):
    sku = staff.new_product(price_minor=100_00)
    page = clerk.fill("/staff/new-product", sku=sku, name="Usurper", price="1", available="1")
    assert page.status == 409
    form = clerk.open(path := f"/staff/products/{sku}").forms[path]
    assert (form["name"], form["price"], form["available"]) == (sku, "100.00", "100")


def test_a_bengali_refusal_repeats_the_sku_or_the_code(visitor, stack, staff):
    visitor.fill("/sign-in", **stack.staff())
    visitor.prefer(language="bn")
    taken, new, code = staff.new_product(), unique("NEW"), unique("C").upper()
    page = visitor.fill("/staff/new-product", sku=taken, name="Usurper", price="1")
    assert f"{taken} কোডের পণ্য আগে থেকেই আছে।" in page.text
    without_price = {"csrf": page.forms["/preferences"]["csrf"], "sku": new, "name": "Free"}
    assert f"{new} নতুন পণ্য" in visitor.post("/staff/new-product", data=without_price).text
    staff.put(f"/staff/coupons/{code}", json={"percent_off": 10})
    page = visitor.fill("/staff/coupons", code=code, percent_off="5")
    assert f"{code} কুপনটি আগে থেকেই আছে।" in page.text


def test_a_coupon_is_made_used_and_ended(clerk, visitor, staff):
    code = unique("0").upper()  # first in the list
    both = clerk.fill("/staff/coupons", code=code, percent_off="10", amount_off="5")
    assert "either a percentage or an amount" in both.text
    listed = clerk.submit(both, "/staff/coupons", amount_off="", max_uses="২")
    assert f"{code} 10% off Uses: 0 / 2" in listed.text
    assert clerk.submit(both, "/staff/coupons", amount_off="").status == 409
    cart = visitor.add(staff.new_product(price_minor=100_00))
    assert "−৳10.00" in visitor.submit(cart, "/cart/coupon", coupon=code).text

    form = clerk.open("/staff/coupons").forms[action := f"/staff/coupons/{code}"]
    del form["active"]
    clerk.post(action, data=form)
    assert "has ended" in visitor.open("/cart").text


def test_a_shipped_order_cannot_be_refunded(clerk, staff, guest):
    order_id = guest.buy({staff.new_product(): 1})["id"]
    waiting = clerk.open("/staff/orders")
    assert order_id not in clerk.submit(waiting, f"/staff/orders/{order_id}/ship").text
    late = clerk.submit(waiting, f"/staff/orders/{order_id}/refund")
    assert late.status == 409
    assert "this one is shipped" in late.text


def test_a_new_product_that_failed_half_way_takes_the_values_sent_next(clerk, staff, breakable):
    sku = unique("HALF")
    # Pricing and inventory store their part, and the catalog never hears of it.
    inject(breakable, Fault(target="inventory", drop_reply=True, since=0))
    new = {"sku": sku, "name": "Half"}
    assert clerk.fill("/staff/new-product", **new, price="1", available="1").status == 503
    breakable.instances.heal()
    eventually(
        lambda: clerk.fill("/staff/new-product", **new, price="2", available="2").status == 200
    )
    product = staff.get(f"/products/{sku}").json()
    assert (product["price_minor"], product["available"]) == (200, 2)
