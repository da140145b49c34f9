import ast
import re
from pathlib import Path

import pytest
from babel.messages.extract import extract_from_dir
from babel.messages.frontend import parse_mapping_cfg
from babel.messages.pofile import read_po

from shop_chassis.errors import Invalid
from shop_gateway import retry_advice
from shop_gateway.facade.carts import Cart
from shop_gateway.facade.checkout import CartChanged
from shop_gateway.pages.cart import Units
from shop_gateway.pages.forms import FIELD_ERRORS, Form
from shop_gateway.pages.language import BENGALI, ENGLISH, LIMITS
from shop_gateway.pages.views import ENVIRONMENTS

ROOT = Path(__file__).parents[2]
GATEWAY = ROOT / "gateway" / "shop_gateway"
# The causes that only the JSON API or another service can get, or that the gateway rules out first.
NEVER_ON_A_PAGE = {
    *("missing-key", "malformed-body", "key-reused", "key-fenced", "duplicate-sku"),
    *("caller-not-allowed", "malformed", "unknown-reset", "bad-address", "mail-refused"),
    "no-token",
    *("bad-lines", "bad-page-size", "bad-price", "bad-quantity", "bad-rating", "bad-review"),
    *("bad-sort", "bad-stock", "too-many-products"),
}


def catalog(domain):
    with (GATEWAY / f"locales/bn/LC_MESSAGES/{domain}.po").open("rb") as file:
        return {each.id: each for each in read_po(file) if each.id and not each.context}


def placeholders(text):
    return set(re.findall(r"%\((\w+)\)s", text))


def forms(text):
    return text if isinstance(text, tuple) else (text,)


def source_nodes(*patterns):
    files = (file for pattern in patterns for file in ROOT.glob(pattern))
    return [node for file in files for node in ast.walk(ast.parse(file.read_text("utf-8")))]


def name_of(node):
    return getattr(node, "id", None) or getattr(node, "attr", None)


def causes_in_the_source():
    """The literal first text given to a refusal or a problem, and each `cause="..."`."""
    nodes = source_nodes("chassis/shop_*/**/*.py", "gateway/**/*.py", "services/**/*.py")
    kinds, calls = {"Refused", "Rejection", "Problem"}, []
    while subclasses := [
        node
        for node in nodes
        if isinstance(node, ast.ClassDef)
        and node.name not in kinds
        and kinds & set(map(name_of, node.bases))
    ]:
        kinds |= {each.name for each in subclasses}
        calls += [n for c in subclasses for n in ast.walk(c) if isinstance(n, ast.Call)]
    given = [node.value for node in nodes if isinstance(node, ast.keyword) and node.arg == "cause"]
    calls = [each for each in calls if name_of(each.func) == "__init__"]
    calls += [each for each in nodes if isinstance(each, ast.Call) and name_of(each.func) in kinds]
    given += [argument for call in calls for argument in call.args[:2]]
    texts = {str(each.value) for each in given if isinstance(each, ast.Constant)}
    return {text for text in texts if re.fullmatch(r"[a-z-]+", text)}


def test_the_catalog_has_the_messages_of_the_templates_and_the_code_and_no_others():
    with (ROOT / "gateway/babel.cfg").open() as file:
        used = {
            message for _, _, message, *_ in extract_from_dir(GATEWAY, *parse_mapping_cfg(file))
        }
    assert len(used) > 200
    assert used == catalog("messages").keys()


def test_each_message_is_translated_with_the_same_placeholders():
    for english, message in catalog("messages").items():
        assert not message.fuzzy, english
        for bengali in forms(message.string):
            assert bengali, english
            assert placeholders(bengali) == placeholders(forms(english)[-1]), english


def test_each_cause_that_can_reach_a_page_is_translated():
    causes = causes_in_the_source() | {"not-found", "method-not-allowed"}  # named by their status
    refusals = catalog("refusals")
    assert causes - NEVER_ON_A_PAGE - {"unavailable"} == refusals.keys()
    for cause, message in refusals.items():
        assert placeholders(message.string) <= LIMITS.keys()
        assert BENGALI.explain(cause, "English") != "English"


def test_each_type_of_field_error_has_a_message():
    types = {
        call.args[0 if name == "PydanticCustomError" else 2]
        for call in source_nodes("gateway/**/*.py")
        if isinstance(call, ast.Call)
        and (name := name_of(call.func)) in ("PydanticCustomError", "_matching")
    }
    named = {each.value for each in types if isinstance(each, ast.Constant)}
    assert named == FIELD_ERRORS.keys() - {"missing", "string_too_short", "string_too_long"}


def test_a_refusal_is_translated_by_its_cause_whatever_its_wording():
    assert BENGALI.explain("card-declined", "Reworded.") == "কার্ডটি গৃহীত হয়নি।"
    assert "১,০০০টি" in BENGALI.explain("too-many-units", "Reworded.")
    assert ENGLISH.explain("card-declined", "Reworded.") == "Reworded."
    assert BENGALI.explain("a-new-cause", "100% new.") == "100% new."
    assert "কোনো ক্ষতি নেই" in BENGALI.explain("unavailable", retry_advice.SAFE)


def test_a_limit_is_quoted_in_bengali_digits():
    assert "১০০টি" in BENGALI.explain("unreadable-form", "English")
    assert "৫০টি" in BENGALI.explain("rate-limited", "English", {"variant": "limit", "limit": "50"})


@pytest.mark.parametrize(
    ("status", "text"), [("paid", "বাড়তি কোনো টাকা কাটা হয়নি"), ("rejected", "আবার পরিশোধ করুন")]
)
def test_a_changed_cart_says_whether_an_earlier_checkout_made_an_order(status, text):
    refusal = CartChanged(Cart(earlier={"an order": status}))
    assert text in BENGALI.explain(refusal.cause, str(refusal), refusal.details)


def test_a_field_error_gets_its_numbers_in_the_language():
    form = Form({"quantity": "0"})
    with pytest.raises(Invalid):
        form.read(Units)
    error = form.errors["quantity"]
    assert ENGLISH.translate(error) == "This must be a whole number from 1 to 1,000."
    assert BENGALI.translate(error) == "১ থেকে ১,০০০-এর মধ্যে একটি পূর্ণ সংখ্যা দিন।"


@pytest.mark.parametrize(
    ("language", "count", "text"),
    [(ENGLISH, 1, "1 review"), (ENGLISH, 2, "2 reviews"), (BENGALI, 2, "২টি মতামত")],
)
def test_a_count_chooses_the_plural_form(language, count, text):
    source = '{{ ngettext("%(count)s review", "%(count)s reviews", n, count=n|number) }}'
    assert ENVIRONMENTS[language].from_string(source).render(n=count) == text


def test_dates_are_those_of_dhaka():
    new_years_eve = 1_798_741_800_000  # 2026-12-31 18:30 UTC
    assert ENGLISH.datetime(new_years_eve) == "1 January 2027, 12:30 AM"
    assert BENGALI.date(new_years_eve) == "১ জানুয়ারি ২০২৭"
