from types import SimpleNamespace

from shop_gateway.pages.forms import Form
from shop_gateway.pages.staff.editing import key_of


def test_only_the_last_meaning_of_a_form_is_a_repeat():
    def visit():
        clerk = SimpleNamespace(customer_id="clerk")
        return SimpleNamespace(form=Form(b"form_id=1"), scope={"path": "/"}, customer=clerk)

    shown_again = visit()
    first, repeat, other, back = (key_of(shown_again, meaning) for meaning in "AABA")
    assert first == repeat == key_of(visit(), "A")
    assert len({first, other, back}) == 3
