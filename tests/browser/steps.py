"""What a person does in the shop, by what the pages call things."""

from playwright.sync_api import expect

from tests.clients import new_email

ADDRESS = "House 12, Road 5, Dhanmondi, Dhaka"


def press(page, name):
    page.get_by_role("main").get_by_role("button", name=name).click()


def follow(page, name):
    page.get_by_role("link", name=name).first.click()


def sees(page, text):
    expect(page.get_by_role("main")).to_contain_text(text)


def add(page, sku):
    page.goto(f"/products/{sku}")
    press(page, "Add to cart")
    page.wait_for_url("/cart")


def fill_checkout(page, card="Good card"):
    """Returns the e-mail address that it typed."""
    email = new_email()
    page.get_by_label("E-mail").fill(email)
    page.get_by_label("Delivery address").fill(ADDRESS)
    page.get_by_label(card).check()
    return email


def order_id(page):
    page.wait_for_url("/orders/*")
    return page.url.rpartition("/")[2]


def sign_in(page, email, password):
    page.get_by_label("E-mail").fill(email)
    page.get_by_label("Password").fill(password)
    press(page, "Sign in")
