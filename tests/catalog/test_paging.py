import random
import re
from base64 import urlsafe_b64encode
from itertools import product

import pytest

from shop_catalog.search import scan
from shop_chassis.errors import Invalid

ORDERS = {
    "SORT_UNSPECIFIED": lambda p: p["n"],
    "SORT_NEWEST": lambda p: -p["n"],
    "SORT_NAME": lambda p: (p["name"].lower(), p["n"]),
    "SORT_PRICE_ASCENDING": lambda p: (not p["price"], p["price"], p["n"]),
    "SORT_PRICE_DESCENDING": lambda p: (-p["price"], -p["n"]),
}


@pytest.mark.parametrize("walk", [1, 20], ids=["mostly gathering", "mostly walking"])
async def test_every_sort_and_filter_visits_each_match_once_in_order(catalog, monkeypatch, walk):
    monkeypatch.setattr(scan, "WALK", walk)
    pick = random.Random(1).choice
    names = ["Tea", "tea", "Green tea", "Salt", "লবণ"]  # with many ties
    goods = [
        {"n": n, "name": pick(names), "category": pick("xy"), "price": pick([0, 5, 10, 10, 20])}
        for n in range(60)
    ]
    await catalog.put(
        *({"sku": f"P{p['n']}", "name": p["name"], "category": p["category"]} for p in goods)
    )
    await catalog.price({f"P{p['n']}": p["price"] for p in goods if p["price"]})

    ranges = [(None, None), (10, None), (0, 10), (20, 5)]
    for sort, words, category, (low, high) in product(ORDERS, ["", "tea"], ["", "x"], ranges):
        matches = [
            p
            for p in sorted(goods, key=ORDERS[sort])
            if words in p["name"].lower()
            and category in p["category"]
            and (low is None or max(low, 1) <= p["price"] <= (high or 99))
        ]
        if words and sort == "SORT_UNSPECIFIED":
            matches.sort(key=lambda p: len(p["name"]))
        search = {
            "sort": sort,
            "category": category,
            "min_price_minor": low,
            "max_price_minor": high,
        }
        found = await catalog.find(words, page_size=7, **search)
        assert found == [f"P{p['n']}" for p in matches], (words, search)


async def test_the_last_page_has_no_cursor_even_when_it_is_full(catalog):
    await catalog.name(A="a", B="b")
    assert (await catalog.page(page_size=2)).next_cursor == ""


async def test_products_added_meanwhile_repeat_and_hide_nothing(catalog):
    await catalog.name(B="খ tea", C="গ tea", D="ঘ tea")
    first = await catalog.page("tae", sort="SORT_NAME", page_size=2)
    assert re.fullmatch(r"[A-Za-z0-9_=-]+", first.next_cursor)
    await catalog.name(A="ক tea", E="ঙ tea")
    assert await catalog.find("tae", first.next_cursor, sort="SORT_NAME") == ["D", "E"]


async def test_a_cursor_that_no_page_gave_is_refused(catalog):
    await catalog.name(A="a", B="b")
    good = (await catalog.page(sort="SORT_NAME", page_size=1)).next_cursor
    of_another_sort = (await catalog.page(page_size=1)).next_cursor
    forged = [
        "7",
        "[" * 1400,
        '["NAME",0,"a"]',
        '["NAME",0,5,1]',
        '["NAME",-1,"a",1]',
        '["NAME",0,"a",1e999]',
        '["NAME",0,"a",null]',
        '["NAME",0,"\\u0000",1]',
        '["NAME",0,"\\ud800",1]',
        f'["NAME",0,"a",{2**63}]',
    ]
    encoded = [urlsafe_b64encode(text.encode()).decode().rstrip("=") for text in forged]
    for cursor in ["x", "====", "ক", good[:-2], of_another_sort, *encoded]:
        with pytest.raises(Invalid) as refusal:
            await catalog.page(sort="SORT_NAME", cursor=cursor)
        assert refusal.value.cause == "bad-cursor", cursor
