"""Search, "bought together" and their events, on the whole shop."""

from concurrent.futures import ThreadPoolExecutor

from tests.clients import eventually, unique


def skus(response):
    assert response.status_code == 200, response.text
    return [item["sku"] for item in response.json()["items"]]


def test_a_misspelt_bengali_word_finds_a_seeded_product(guest):
    items = guest.get("/products", params={"q": "ইলিস"}).json()["items"]
    assert "ইলিশ" in items[0]["name_bn"]


def test_a_change_of_price_reorders_a_category(staff, guest):
    category = unique("মসলা")
    cheap, dear = (staff.new_product(price, category=category) for price in (100, 200))
    by_price = {"category": category, "sort": "price"}
    eventually(lambda: skus(guest.get("/products", params=by_price)) == [cheap, dear])
    staff.put(f"/staff/products/{cheap}", json={"price_minor": 300})
    eventually(lambda: skus(guest.get("/products", params=by_price)) == [dear, cheap])


def test_products_in_one_paid_order_are_bought_together(staff, guest):
    tea, sugar = staff.new_product(), staff.new_product()
    guest.buy({tea: 1, sugar: 2})
    eventually(lambda: skus(guest.get(f"/products/{tea}/bought-together")) == [sugar])


def test_bad_searches_fail_alone(guest):
    def search(n):
        bad = {"cursor": f"forged{n}"} if n % 4 else {}
        return guest.get("/products", params={"q": "rice", "max_price_minor": 10**8 + n, **bad})

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(search, range(40)))
    assert [answer.status_code for answer in answers] == [200, 422, 422, 422] * 10
    assert all(skus(good) and not good.json()["degraded"] for good in answers[::4])
    assert answers[1].json()["type"].endswith("bad-cursor")
