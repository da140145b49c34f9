import httpx
import pytest
from starlette.responses import Response

from shop_gateway.pages.cookies import Cookies
from tests.clients import PASSWORD, eventually
from tests.pages.visitor import Page

HILSA = "FISH-HILSA-1KG"
SOME_ID = "00000000-0000-7000-8000-000000000000"
STAFF_PAGES = ["", "/new-product", f"/products/{HILSA}", "/orders", "/coupons", "/reviews"]
STAFF_FORMS = [
    *("/new-product", f"/products/{HILSA}", "/coupons", "/coupons/EID10", f"/reviews/{SOME_ID}"),
    *(f"/orders/{SOME_ID}/ship", f"/orders/{SOME_ID}/refund"),
]


@pytest.mark.parametrize(
    "action", ["/sign-in", "/sign-out", "/checkout", "/preferences", f"/cart/add/{HILSA}"]
)
def test_a_form_without_its_token_is_refused(visitor, stranger, action):
    assert visitor.post(action, data={"csrf": ""}).status_code == 403  # and without a cookie
    others = stranger.open("/").forms["/preferences"]["csrf"]
    for token in "", "ইলিশ", others:
        assert visitor.post(action, data={"csrf": token, "quantity": "1"}).status_code == 403
    assert visitor.session_cookie is None


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "same-site"},
        {"sec-fetch-site": "cross-site"},
    ],
)
def test_a_form_from_elsewhere_is_refused_even_with_the_token(visitor, stack, headers):
    form = visitor.open(f"/products/{HILSA}").forms[action := f"/cart/add/{HILSA}"]
    assert visitor.post(action, data=form, headers=headers).status_code == 403
    assert visitor.post(action, data=form, headers={"origin": stack.url("shop")}).is_success


@pytest.mark.parametrize(
    "target",
    ["//example.com", "https://example.com", "/\\example.com", "/\t/example.com", "/\r\nx"],
)
def test_no_redirect_leaves_the_shop(visitor, target):
    form = visitor.open("/").forms["/preferences"] | {"next": target}
    response = visitor.post("/preferences", data=form, follow_redirects=False)
    assert response.headers["location"] == "/"


def test_signing_in_returns_to_the_page_and_signing_out_ends_the_session(visitor, stranger):
    email = stranger.sign_up()
    asked = visitor.open("/addresses")
    assert asked.path == "/sign-in?next=%2Faddresses"
    wrong = visitor.submit(asked, asked.path, email=email, password="not the password")
    assert (wrong.status, wrong.forms[asked.path]["email"]) == (401, email)
    assert "not the password" not in wrong.html
    back = visitor.submit(wrong, asked.path, email=f" {email.title()} ", password=PASSWORD)
    assert back.path == "/addresses"

    cookie = visitor.session_cookie
    visitor.fill("/account", "/sign-out")
    visitor.cookies.jar.set_cookie(cookie)
    assert visitor.open("/account").path.startswith("/sign-in")


def test_cookies_and_headers_are_the_safe_ones(visitor):
    form = (product := visitor.open(f"/products/{HILSA}")).forms[action := f"/cart/add/{HILSA}"]
    added = visitor.post(action, data=form, follow_redirects=False)
    assert {"HttpOnly", "SameSite=lax"} <= set(added.headers["set-cookie"].split("; "))
    assert product.headers["cache-control"] == "private, no-cache"
    for page in visitor.open("/"), visitor.open("/cart"), visitor.open("/nowhere"):
        assert page.headers["cache-control"] == "no-store"
        assert page.headers["content-security-policy"].startswith("default-src 'self';")
        assert page.headers["x-content-type-options"] == "nosniff"


def test_each_stack_has_its_own_cookies_and_https_makes_them_secure():
    mine, other = Cookies("http://localhost:1", "a key"), Cookies("http://localhost:2", "another")
    assert mine.session != other.session
    for cookies, secure in (mine, False), (Cookies("https://shop.example", "a key"), True):
        cookies.set(response := Response(), cookies.session, "token")
        cookies.set_csrf(response, "token")
        session, csrf = (
            set(each.split("; ")[1:]) for each in response.headers.getlist("set-cookie")
        )
        assert session == csrf
        assert ("Secure" in session) == secure


def test_nobody_reads_or_changes_anothers_order(visitor, stranger):
    visitor.add(HILSA)
    path = visitor.pay().path
    assert stranger.open(path).path.startswith("/sign-in")
    token = stranger.add(HILSA).forms["/preferences"]
    assert [stranger.get(path + tail).status_code for tail in ("", "/events")] == [404, 404]
    for tail in "/cancel", "/reorder":
        assert stranger.post(path + tail, data=token).status_code == 404
    eventually(lambda: 'data-status="paid"' in visitor.open(path).html)


def test_the_back_office_needs_staff(visitor):
    assert visitor.open("/staff").path == "/sign-in?next=%2Fstaff"
    visitor.sign_up()
    token = visitor.open("/").forms["/preferences"]
    answers = [visitor.get(f"/staff{path}") for path in STAFF_PAGES]
    answers += [visitor.post(f"/staff{path}", data=token) for path in STAFF_FORMS]
    for page in map(Page, answers):
        assert page.status == 403
        assert "Only staff may do that." in page.text


def test_text_stays_text(visitor, staff, clerk):
    text = '"><b id=x>{{7*7}}{name}'
    sku = staff.new_product(name=text, name_bn=text, description=text)
    visitor.sign_up(name=text)
    visitor.fill(f"/products/{sku}", f"/products/{sku}/review", rating="5", text=text)
    pages = [visitor.add(sku), visitor.open("/checkout"), visitor.pay(address=text)]
    pages += [visitor.open(path) for path in (f"/products/{sku}", "/orders", "/account")]
    pages += [clerk.open(f"/staff{path}") for path in (f"/products/{sku}", "/reviews")]
    pages += [clerk.open("/staff/orders?status=all")]
    pages += [Page(visitor.get("/search", params={"q": text}))]
    for page in pages:
        assert text in page.text
        assert "<b id=x>" not in page.html


def test_too_much_input_is_refused_with_a_page(visitor):
    megabyte = b"x" * 2**20
    too_long = Page(visitor.post("/sign-in", content=megabyte[:300_000]))
    assert too_long.status == 413
    assert "256 KiB at most" in too_long.text
    assert visitor.post("/sign-in", content=iter([megabyte[:270_000]])).status_code == 413
    assert "100 fields at most" in Page(visitor.post("/sign-in", data={"a": ["1"] * 200})).text


def test_a_form_with_a_file_or_broken_parts_is_refused_with_a_page(visitor):
    with_file = visitor.post("/sign-in", files={"email": b"x"})
    headers = {"content-type": "multipart/form-data; boundary=b"}
    broken = visitor.post("/sign-in", content=b"no part", headers=headers)
    for page in map(Page, (with_file, broken)):
        assert (page.status, "cannot be read" in page.text) == (422, True)


def test_a_form_may_hold_unescaped_utf_8(visitor):
    visitor.sign_up()
    token = visitor.open("/").forms["/preferences"]["csrf"]
    headers = {"content-type": "application/x-www-form-urlencoded"}
    saved = visitor.post("/addresses", content=f"csrf={token}&text=ঢাকা", headers=headers)
    assert "ঢাকা" in Page(saved).text


def test_odd_cookies_are_as_good_as_none(visitor, stack):
    visitor.add(HILSA)
    prefix = visitor.session_cookie.name.removesuffix("session").encode()
    names = b"session", b"csrf", b"language", b"currency"
    cookie = b"; ".join(prefix + name + b'=\xff"<.' for name in names)
    for path in "/", "/cart":
        response = httpx.get(stack.url("shop") + path, headers={"cookie": cookie}, verify=False)
        assert response.status_code == 200
