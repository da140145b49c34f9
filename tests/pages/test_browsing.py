import re

import pytest

from tests.clients import eventually, unique

HILSA = "FISH-HILSA-1KG"


def test_browsing_starts_no_session_until_something_is_in_the_cart(visitor):
    for path in "/", "/categories", "/categories/fruit", "/search?q=rice", "/cart", "/orders":
        page = visitor.open(path)
        assert (page.status, page.degraded) == (200, "")
    assert visitor.session_cookie is None
    visitor.add(HILSA)
    assert visitor.session_cookie


def test_a_misspelt_bengali_word_finds_the_product(visitor):
    assert HILSA in visitor.open("/search?q=ইলিস").skus


def test_filters_and_order_carry_over_to_the_next_page(visitor, staff):
    category = unique("aisle")
    products = {
        f"{category}-{n}": {"name": f"Thing {n}", "category": category, "price_minor": n * 100}
        for n in range(1, 31)
    }
    assert staff.put("/staff/products", json={"products": products}).status_code == 200
    wanted = [f"{category}-{n}" for n in range(29, 2, -1)]

    def both_pages():
        first = visitor.open(f"/categories/{category}?sort=-price&min=৩&max=+29.00")
        assert first.skus == wanted[:24]
        last = visitor.open(first.next)
        return last.skus == wanted[24:] and last.next is None

    eventually(both_pages)


@pytest.mark.parametrize("query", ["%00", "%c1", "%", "'", "%22", "a" * 5000, "x&cursor=AAAA"])
def test_an_odd_search_gets_a_page(visitor, query):
    page = visitor.open(f"/search?q={query}")
    assert page.status in (200, 422)
    assert page.headers["content-type"].startswith("text/html")


def test_a_bad_price_filter_is_named_and_kept(visitor):
    page = visitor.open("/search?q=rice&min=cheap")
    assert page.status == 422
    assert "From ৳: This must be from 0 to 10,000,000 taka" in page.text
    assert page.forms[""]["min"] == "cheap"


@pytest.mark.parametrize(
    "path", ["/nowhere", "/products/NONE", "/products/%00", "/categories/none", "/categories/%00"]
)
def test_what_does_not_exist_is_a_404_page(visitor, path):
    page = visitor.open(path)
    assert page.status == 404
    assert "We could not find that" in page.text


def test_the_api_still_fails_in_json(visitor):
    assert visitor.get("/api/v1/nowhere").json()["type"] == "/problems/not-found"


def test_head_works_and_another_method_is_told_which_do(visitor):
    head, get = visitor.head("/categories/fruit"), visitor.get("/categories/fruit")
    assert (head.status_code, head.content) == (200, b"")
    assert int(head.headers["content-length"]) == len(get.content)
    refused = visitor.delete("/checkout")
    assert (refused.status_code, refused.headers["allow"]) == (405, "GET, HEAD, POST")


def test_static_files_are_cached_for_good_under_their_hash_only(visitor):
    urls = set(re.findall(r'"(/static/[^"#]+)', visitor.open("/").html))
    assert {url.rpartition(".")[2] for url in urls} == {"css", "js", "svg"}
    for url in urls:
        assert "immutable" in visitor.get(url).headers["cache-control"]
    other_version = visitor.get("/static/shop.0123456789.css")
    assert (other_version.status_code, other_version.headers["cache-control"]) == (200, "no-store")
    for path in "%2e%2e/app.py", "pictures", "%00.css", "":
        assert visitor.get(f"/static/{path}").status_code == 404


@pytest.mark.parametrize(
    ("units", "badge"), [(0, "Out of stock"), (3, "Only 3 left"), (10, "In stock")]
)
def test_a_product_says_how_much_is_left(visitor, staff, units, badge):
    assert badge in visitor.open(f"/products/{staff.new_product(available=units)}").text


def test_a_product_shows_what_was_bought_with_it(visitor, staff, guest):
    one, other = staff.new_product(), staff.new_product()
    guest.buy({one: 1, other: 1})
    eventually(lambda: visitor.open(f"/products/{one}").skus == [other])


def test_reviews_come_a_page_at_a_time(visitor, staff, guest):
    sku = staff.new_product()
    for number in range(11):
        guest.sign_up()
        guest.put(f"/products/{sku}/review", json={"rating": 4, "text": f"Number {number}."})
    first = visitor.open(f"/products/{sku}")
    assert "4.0 · 11 reviews" in first.text
    assert "Number 0." not in first.text
    assert "Number 0." in visitor.open(first.next).text


def test_bengali_has_its_own_words_digits_and_messages(visitor, staff):
    sku = staff.new_product(price_minor=1_234_567_50, name_bn="সোনার হার")
    visitor.prefer(language="bn")
    text = visitor.open(f"/products/{sku}").text
    assert "সোনার হার" in text
    assert "৳১২,৩৪,৫৬৭.৫০" in text
    assert "১ থেকে ১,০০০-এর মধ্যে একটি পূর্ণ সংখ্যা দিন।" in visitor.add(sku, "0").text
    unknown = visitor.submit(visitor.add(sku), "/cart/coupon", coupon="NOPE")
    assert "NOPE নামে কোনো কুপন নেই।" in unknown.text


def test_the_browsers_language_counts_until_one_is_chosen(visitor):
    visitor.headers["accept-language"] = "bn-BD,bn;q=0.9"
    assert '<html lang="bn">' in visitor.open("/").html
    assert '<html lang="en">' in visitor.prefer(language="en").html


def test_another_currency_is_shown_and_taka_is_charged(visitor, staff):
    sku = staff.new_product(price_minor=244_00)
    visitor.prefer(currency="USD")
    text = visitor.open(f"/products/{sku}").text
    assert "≈ $2.00" in text
    assert "You are always charged in taka." in text
    visitor.add(sku)
    assert "Charged in taka. About $2.69 Pay ৳328.40" in visitor.open("/checkout").text
