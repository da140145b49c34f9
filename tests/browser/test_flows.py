import re
import time

import pytest
from playwright.sync_api import expect

from shop_chassis.faults import Fault
from shop_lab.faults import inject
from tests.browser.steps import add, fill_checkout, follow, order_id, press, sees, sign_in
from tests.browsing import PHONE
from tests.clients import charges, eventually, mail_to, new_email, unique

CONFIRMED = "Your order is confirmed"


def test_from_the_home_page_to_the_e_mail(page, stack):
    page.goto("/")
    press(page, "Add Miniket Rice, 5 kg to the cart")
    expect(page.get_by_role("link", name="Cart 1")).to_be_visible()
    assert page.url == stack.url("shop") + "/"
    follow(page, "Fish & Meat")
    follow(page, "Padma Hilsa")
    press(page, "One more")
    press(page, "Add to cart")
    sees(page, "৳3,700.00")
    page.get_by_label("Coupon code").fill("eid10")
    press(page, "Apply")
    expect(page.locator("#total")).to_have_text("৳4,049.10")
    follow(page, "Checkout")
    email = fill_checkout(page)
    press(page, "Pay ৳4,049.10")
    sees(page, CONFIRMED)
    assert charges(stack, order_id(page)) == [("succeeded", 4049_10)]

    (mail,) = eventually(lambda: mail_to(stack, email))
    assert "৳4,049.10" in mail["Text"]
    follow(page, "Inbox")
    sees(page, mail["Subject"])
    press(page, "Mark these as read")
    expect(page.get_by_role("button", name="Mark these as read")).to_have_count(0)
    page.goto(f"{stack.url('mail')}/view/{mail['ID']}")
    expect(page.locator("body")).to_contain_text("Padma Hilsa")


@pytest.mark.long
def test_without_javascript_a_slow_order_still_ends_confirmed(new_page):
    page = new_page(java_script_enabled=False)
    page.goto("/")
    page.get_by_label("Search the shop").fill("umbrela")
    page.keyboard.press("Enter")
    press(page, "Add Monsoon Umbrella to the cart")
    page.get_by_label("Quantity of Monsoon Umbrella").fill("২")
    press(page, "Update")
    sees(page, "৳960.00")
    follow(page, "Checkout")
    fill_checkout(page, "Slow card")
    press(page, "Pay")
    sees(page, "We are confirming your order")
    sees(page, CONFIRMED)
    page.get_by_text("Cancel this order").click()
    press(page, "Yes, cancel and refund")
    sees(page, "Your order is cancelled")


def test_a_purchase_by_keyboard_alone(page):
    def tab_to(selector):
        page.wait_for_selector(selector)
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate("wanted => document.activeElement.matches(wanted)", selector):
                outline = page.evaluate("getComputedStyle(document.activeElement).outlineStyle")
                assert outline == "solid"
                return
        raise AssertionError(f"Tab never reached {selector}")

    def enter(selector):
        tab_to(selector)
        page.keyboard.press("Enter")

    page.goto("/")
    tab_to("[name=q]")
    page.keyboard.type("monsoon umbrella\n")
    page.wait_for_url("/search?*")
    enter(".skip")
    enter(".card a")
    enter(".buy .button")
    enter("[href='/checkout']")
    tab_to("#email")
    page.keyboard.type("rina@example.com")
    tab_to("#address")
    page.keyboard.type("Dhanmondi, Dhaka")
    tab_to("[name=card]")
    for _ in range(3):
        page.keyboard.press("ArrowDown")
    expect(page.get_by_label("Lost reply")).to_be_checked()
    enter(".receipt button")
    sees(page, CONFIRMED)


def test_on_a_phone_in_bengali_nothing_is_wider_than_the_screen(new_page, stack, staff):
    page = new_page(**PHONE)

    def fits():
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, page.url

    add(page, sku := staff.new_product(name="W" * 200, price_minor=9_999_999_00))
    page.get_by_role("button", name="বাংলা").tap()
    page.get_by_role("button", name="আরও একটি").tap()
    sees(page, "৳১,৯৯,৯৯,৯৯৮.০০")
    fits()
    follow(page, "অর্ডার করুন")
    page.get_by_label("ই-মেইল").fill(email := new_email())
    page.get_by_label("ডেলিভারির ঠিকানা").fill("ধানমন্ডি, ঢাকা")
    fits()
    press(page, "পরিশোধ করুন")
    sees(page, "আপনার অর্ডার নিশ্চিত হয়েছে")
    fits()
    assert "অর্ডার" in eventually(lambda: mail_to(stack, email))[0]["Subject"]
    for path in "/", "/categories/fruit", f"/search?q={sku}", f"/products/{sku}", "/orders":
        page.goto(path)
        fits()


def test_paying_in_two_tabs_makes_one_order(page, stack, staff):
    add(page, staff.new_product())
    tabs = page, page.context.new_page()
    for tab in tabs:
        tab.goto("/checkout")
        fill_checkout(tab)
        tab.get_by_label("E-mail").fill("rina@example.com")  # other details would be refused
    for tab in tabs:
        tab.get_by_role("button", name="Pay").click(no_wait_after=True)
    for tab in tabs:
        sees(tab, CONFIRMED)
    (only,) = {order_id(tab) for tab in tabs}
    assert len(charges(stack, only)) == 1
    page.goto("/orders")
    expect(page.locator(".order-row")).to_have_count(1)


@pytest.mark.long
def test_the_cart_and_a_live_order_outlast_their_gateways(page, breakable, staff):
    add(page, sku := staff.new_product())
    follow(page, "Checkout")
    fill_checkout(page)
    inject(breakable, Fault(target="payment", error=True, since=time.time()))
    press(page, "Pay")
    sees(page, "We are confirming your order")
    add(cart := page.context.new_page(), sku)
    page.evaluate("window.neverReloaded = true")

    # Both, so that the stream's own is surely among them, and the edge answers 503 for a while.
    with page.expect_response(lambda each: each.url.endswith("/events") and each.status == 503):
        breakable.instances.kill("gateway")
    breakable.instances.heal()
    sees(page, CONFIRMED)
    assert page.evaluate("window.neverReloaded")
    cart.reload()
    sees(cart, sku)


def test_an_account_from_sign_up_to_a_verified_review_and_a_new_password(page, stack, staff):
    add(page, sku := staff.new_product())
    follow(page, "Sign in")
    follow(page, "Create an account")
    page.get_by_label("Name").fill("Rina")
    page.get_by_label("E-mail").fill(email := new_email())
    page.get_by_label("Password").fill("the first password")
    press(page, "Sign up")
    follow(page, "Rina")
    follow(page, "Saved addresses")
    page.get_by_label("New address").fill("Flat 3B\nMirpur")
    press(page, "Save")
    sees(page, "Saved.")
    page.goto("/checkout")
    press(page, "Pay")
    sees(page, CONFIRMED)
    sees(page, "Flat 3B Mirpur")

    follow(page, sku)
    page.get_by_label("4 out of 5").check()
    page.get_by_label("What did you think?").fill("Fresh.")
    press(page, "Post the review")
    sees(page, "Your review is saved.")
    eventually(lambda: "Verified purchase" in page.reload().text())
    sees(page, "4.0 · 1 review")

    follow(page, "Rina")
    press(page, "Sign out")
    follow(page, "Sign in")
    follow(page, "Forgot your password?")
    page.get_by_role("button", name="Send the link").wait_for()
    page.get_by_label("E-mail").fill(email)
    press(page, "Send the link")
    texts = lambda: " ".join(each["Text"] for each in mail_to(stack, email))  # noqa: E731
    page.goto(eventually(lambda: re.search(r"/reset-password\S+", texts()))[0])
    page.get_by_label("New password").fill("the second password")
    press(page, "Change the password")
    sees(page, "Your password is changed.")


def test_staff_add_a_product_ship_refund_and_moderate(page, stack, guest, staff):
    page.goto("/staff")
    sign_in(page, **stack.staff())
    follow(page, "New product")
    page.get_by_label("Name in English").fill(name := unique("Date Molasses"))
    page.get_by_label("SKU").fill(sku := unique("GUR"))
    page.get_by_label("Price in taka").fill("250")
    page.get_by_label("Units in stock").fill("5")
    page.get_by_label("Picture").select_option("gur")
    press(page, "Save")
    sees(page, "Saved.")

    shipped, refunded = (guest.buy({sku: 1})["id"] for _ in range(2))
    page.goto("/staff/orders")
    sees(page, name)
    page.locator(f"#order-{shipped}").get_by_role("button", name="Ship").click()
    sees(page, "marked as shipped")
    page.locator(f"#order-{refunded} summary").click()
    press(page, "Yes, cancel and refund")
    guest.reaches(shipped, "shipped")
    eventually(lambda: charges(stack, refunded) == [("refunded", 335_00)])

    staff.put(f"/products/{sku}/review", json={"rating": 1, "text": "Unprintable."})
    follow(page, "Reviews")
    review = page.locator("form", has_text=sku)
    review.get_by_role("button", name="Hide").click()
    expect(review).to_contain_text("Hidden")
    eventually(lambda: "Unprintable" not in page.goto(f"/products/{sku}").text())
