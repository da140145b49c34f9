"""Staff's forms that were opened before a sale or a colleague's change, or are sent twice."""

from concurrent.futures import ThreadPoolExecutor

from tests.clients import eventually, unique


def test_a_sale_stays_sold_and_a_second_click_adds_nothing(clerk, staff, guest):
    sku = staff.new_product(available=5)
    opened = clerk.open(path := f"/staff/products/{sku}")
    guest.buy({sku: 1})
    for _ in range(2):
        saved = clerk.submit(opened, path, available="7")
        assert (saved.status, saved.forms[path]["available"]) == (200, "6")


def test_a_colleagues_change_is_shown_before_it_can_be_replaced(clerk, staff):
    opened = clerk.open(path := f"/staff/products/{staff.new_product(available=5)}")
    staff.put(path, json={"name": "Theirs", "price_minor": 900, "available": 7, "picture": "doi"})
    for typed in {"name": "Mine"}, {"price": "3"}, {"available": "8"}:
        assert clerk.submit(opened, path, **typed).status == 409

    refused = clerk.submit(opened, path, name="Mine", price="3", available="8", name_bn="আমার")
    for present in "Theirs", "9.00", "7":
        assert f"It is now: {present}" in refused.text
    form = clerk.submit(refused, path).forms[path]
    saved = [form[name] for name in ("name", "price", "available", "name_bn", "picture")]
    assert saved == ["Mine", "3.00", "8", "আমার", "doi"]


def test_a_form_that_changes_nothing_does_not_say_saved(clerk, staff):
    path = f"/staff/products/{staff.new_product(category='Tea', category_bn='চা')}"
    assert "nothing was saved" in clerk.fill(path).text
    assert clerk.fill(path, category_bn="").status == 422


def test_a_stale_coupon_form_changes_only_what_was_typed(clerk, staff):
    action = f"/staff/coupons/{unique('0').upper()}"
    staff.put(action, json={"percent_off": 10})
    opened = clerk.open("/staff/coupons")
    staff.put(action, json={"percent_off": 15, "active": False})

    clerk.submit(opened, action, max_uses="9")
    form = clerk.open("/staff/coupons").forms[action]
    assert (form["percent_off"], form["max_uses"], "active" in form) == ("15", "9", False)
    refused = clerk.submit(opened, action, percent_off="20")
    assert (refused.status, "It is now: 15" in refused.text) == (409, True)
    clerk.submit(refused, action)
    form = clerk.open("/staff/coupons").forms[action]
    assert (form["percent_off"], form["max_uses"], "active" in form) == ("20", "9", False)


def test_of_several_creates_at_once_one_wins_whole(clerk):
    sku, blank = unique("Race"), clerk.open(new := "/staff/new-product")

    def create(n):
        typed = dict.fromkeys(["name", "price", "available"], str(n))
        typed["sku"] = sku.upper() if n % 2 else sku
        return eventually(
            lambda: (page := clerk.submit(blank, new, **typed)).status != 503 and page
        )

    with ThreadPoolExecutor(4) as pool:
        pages = list(pool.map(create, range(1, 5)))
    assert sorted(page.status for page in pages) == [200, 409, 409, 409]
    winner = next(n for n, page in enumerate(pages, 1) if page.status == 200)
    again = create(winner)
    form = again.forms[again.path.partition("?")[0]]
    assert [float(form[name]) for name in ("name", "price", "available")] == [winner] * 3


def test_a_review_form_neither_repeats_itself_nor_shows_an_unread_text(clerk, staff):
    mine = f"/products/{staff.new_product()}/review"
    action = f"/staff/reviews/{staff.put(mine, json={'rating': 1, 'text': 'Read'}).json()['id']}"
    opened = clerk.open("/staff/reviews")
    clerk.submit(opened, action, hidden="yes")
    staff.put(action, json={"hidden": False})
    clerk.submit(opened, action, hidden="yes")
    assert not staff.put(mine, json={"rating": 1, "text": "Unread"}).json()["hidden"]
    assert clerk.submit(opened, action, hidden="no").status == 409
