from datetime import UTC, datetime
from pathlib import Path

import pytest
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po
from hypothesis import given
from hypothesis import strategies as st

from shop.account.v1.account_pb2 import GetResetTokenResponse
from shop.account.v1.events_pb2 import PasswordResetRequested
from shop.catalog.v1.catalog_pb2 import Product
from shop.order.v1.order_pb2 import Line, Refusal
from shop_notification import emails, mime
from shop_notification.domain import Email, Kind, QueuedEmail
from tests.notification.doubles import an_order, parse

TEA = {"TEA": Product(sku="TEA", name="Sylhet tea", name_bn="সিলেটের চা")}
QUEUED = QueuedEmail("an-id", Kind.PAID, b"", datetime(2027, 1, 2, tzinfo=UTC), "")


def test_a_confirmation_gives_every_amount_of_the_order():
    order = an_order()
    assert emails.about_order(Kind.PAID, order, TEA, "http://shop").body == (
        "Thank you. We have received your payment of ৳182.21.\n\n"
        "Sylhet tea: 2 × ৳55.55 = ৳111.10\n\n"
        "Subtotal: ৳111.10\nVAT: ৳11.11\nDelivery: ৳60.00\nTotal: ৳182.21\n\n"
        "Deliver to:\nHouse 12\nDhanmondi\n\n"
        f"See your order:\nhttp://shop/orders/{order.id}"
    )


def test_a_bengali_order_is_written_in_bengali_with_a_link_that_still_works():
    order = an_order(language="bn")
    email = emails.about_order(Kind.REFUNDED, order, TEA, "http://shop:8080")
    assert "সিলেটের চা: ২ × ৳৫৫.৫৫ = ৳১১১.১০" in email.body
    assert "মোট: ৳১৮২.২১" in email.body
    assert email.body.endswith(f"http://shop:8080/orders/{order.id}")


def test_every_message_has_its_bengali_translation():
    package = Path(emails.__file__).parent
    with (package / "locales/bn/LC_MESSAGES/messages.po").open("rb") as file:
        catalog = read_po(file, abort_invalid=True)
    messages = [message for message in catalog if message.id]
    assert {m.id for m in messages} == {text for _, _, text, *_ in extract_from_dir(package)}
    for message in messages:
        assert all(message.string if message.pluralizable else [message.string]), message.id
        assert not message.fuzzy
        assert message.check(catalog) == []  # it has the same placeholders


@pytest.mark.parametrize(
    ("language", "minutes", "expected"),
    [
        ("en", 1, "1 minute."),
        ("en", 30, "30 minutes."),
        ("", 2, "2 minutes."),
        ("bn", 30, "৩০ মিনিটের"),
    ],
)
def test_a_reset_says_how_long_its_link_lasts(language, minutes, expected):
    reset = GetResetTokenResponse(token="t0ken", minutes_left=minutes)
    assert expected in emails.about_reset(PasswordResetRequested(language=language), reset, "").body


@pytest.mark.parametrize(
    ("cause", "expected"),
    [("card-declined", "কার্ডটি গ্রহণ করা হয়নি।"), ("new-cause", "Reworded."), ("", "Reworded.")],
)
def test_a_rejection_is_translated_by_its_cause(cause, expected):
    order = an_order(language="bn", rejection=Refusal(cause=cause, message="Reworded."))
    assert emails.summarise(Kind.REJECTED, order)[1].startswith(expected)


def test_a_discount_is_shown_with_its_coupon():
    order = an_order(coupon="EID")
    order.amounts.discount_minor = 10_05
    assert "Discount (EID): −৳10.05" in emails.about_order(Kind.PAID, order, {}, "").body


def test_an_order_rejected_before_its_quote_shows_no_amounts():
    why = Refusal(cause="unknown-product", message="There is no product {TEA}.")
    order = an_order(lines=[Line(sku="TEA", quantity=2)], amounts=None, rejection=why)
    body = emails.about_order(Kind.REJECTED, order, {}, "").body
    assert body.startswith("There is no product {TEA}. You have not been charged.\n\nTEA: 2\n")
    assert "৳" not in body


def test_money_is_grouped_in_lakhs():
    order = an_order(amounts={"total_minor": 1_23_456_78})
    assert "৳1,23,456.78" in emails.summarise(Kind.PAID, order)[1]


TEXT = st.text(st.characters(exclude_categories=["Cs", "Cc", "Z"]) | st.just(" "), min_size=1)


@given(TEXT.map(str.strip).filter(bool), st.text(st.characters(codec="utf-8")))
def test_any_subject_and_body_are_read_back_unchanged(subject, body):
    raw = mime.encode(Email("rina@example.com", subject, body), QUEUED)
    message = parse(raw)
    assert message["Subject"] == subject
    assert message.get_payload(decode=True).decode() == f"{body}\n".replace("\n", "\r\n")
    assert raw.isascii()


def test_text_cannot_add_a_header_or_end_the_message():
    text = "Hello\r\nBcc: other@example.com\r\n\r\n.\r\nQUIT"
    raw = mime.encode(Email("rina@example.com", text, text), QUEUED)
    assert b"Bcc" not in raw
    assert b"\r\n.\r\n" not in raw
    assert max(map(len, raw.splitlines())) <= 78
