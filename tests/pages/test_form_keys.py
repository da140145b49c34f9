from types import SimpleNamespace

from shop_gateway.pages.forms import Form
from shop_gateway.pages.staff.editing import idempotency_key


def test_only_the_last_content_of_a_form_is_a_repeat():
    def request():
        clerk = SimpleNamespace(customer_id="clerk")
        return SimpleNamespace(form=Form({"form_id": "1"}), scope={"path": "/"}, customer=clerk)

    shown_again = request()
    first, repeat, other, back = (idempotency_key(shown_again, content) for content in "AABA")
    assert first == repeat == idempotency_key(request(), "A")
    assert len({first, other, back}) == 3
