import ast
import re
from pathlib import Path

from jinja2 import nodes

from shop_gateway.pages.language import BENGALI, ENGLISH
from shop_gateway.pages.views import ENVIRONMENTS, FOLDER

ROOT = Path(__file__).parents[2]


def parts(text):
    return set(re.findall(r"{(\w+)}", text))


def template_nodes(kind):
    for file in FOLDER.rglob("*.html"):
        yield from ENVIRONMENTS[ENGLISH].parse(file.read_text("utf-8")).find_all(kind)


def test_every_phrase_of_the_templates_has_a_translation():
    used = {each.node.value for each in template_nodes(nodes.Filter) if each.name == "t"}
    assert len(used) > 200
    assert used - BENGALI.phrases.keys() == set()


def test_a_translation_asks_only_for_parts_that_the_english_has():
    for english, bengali in BENGALI.phrases.items():
        assert parts(bengali) <= parts(english), english


def test_the_messages_that_are_translated_still_have_that_wording():
    """A message is found by its English text, so rewording it would lose its translation."""
    words = {each.value for each in template_nodes(nodes.Const)}
    sources = "chassis", "gateway", "services"
    for file in (file for source in sources for file in ROOT.glob(f"{source}/**/*.py")):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Constant):
                words.add(node.value)
            elif isinstance(node, ast.JoinedStr):
                words.add("".join(p.value if type(p) is ast.Constant else "#" for p in node.values))

    def outline(text):
        text = re.sub(r"{\w+}", "#", str(text)).removeprefix("This must").removeprefix("must")
        return re.sub(r"#( to #|\.#)", "#", text).rstrip(".")

    known = set(map(outline, words))
    assert [english for english in BENGALI.phrases if outline(english) not in known] == []


def test_a_finished_message_keeps_its_codes_and_gets_bengali_numbers():
    message = "The coupon EID10 needs goods worth ৳1,000.00 or more."
    assert BENGALI.retell(message) == "EID10 কুপনের জন্য অন্তত ৳১,০০০.০০-এর পণ্য কিনতে হবে।"
    assert ENGLISH.retell(message) == message
    assert BENGALI.retell("Not {known}.") == "Not {known}."


def test_dates_are_those_of_dhaka():
    new_years_eve = 1_798_741_800_000  # 2026-12-31 18:30 UTC
    assert ENGLISH.moment(new_years_eve) == "1 January 2027, 12:30 AM"
    assert BENGALI.day(new_years_eve) == "১ জানুয়ারি ২০২৭"
