from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shop_pricing.domain import MAX_PRICE, Basket, Coupon, Unquotable, quote

lines = st.lists(st.tuples(st.integers(1, MAX_PRICE), st.integers(1, 1000)), min_size=1)
coupons = st.one_of(
    st.none(),
    st.integers(1, 100).map(lambda off: Coupon("C", off, 0, 0, None, True)),
    st.integers(1, 10**12).map(lambda off: Coupon("C", 0, off, 0, None, True)),
)


def quoted(lines, coupon=None):
    basket = Basket([(str(n), units) for n, (_, units) in enumerate(lines)], "C" if coupon else "")
    return quote(basket, {str(n): price for n, (price, _) in enumerate(lines)}, coupon)


def test_two_units_at_55_55():
    result = quoted([(55_55, 2)])
    assert (result.subtotal, result.vat, result.delivery, result.total) == (
        111_10,
        11_11,
        60_00,
        182_21,
    )


@pytest.mark.parametrize(("price", "vat"), [(4, 0), (5, 1), (15, 2), (25, 3)])
def test_half_a_paisa_rounds_up(price, vat):
    assert quoted([(price, 1)]).vat == vat


@given(lines, coupons)
def test_no_amount_is_negative_or_more_than_half_a_paisa_from_exact(lines, coupon):
    result = quoted(lines, coupon)
    assert result.subtotal == sum(price * units for price, units in lines)
    assert 0 <= result.discount <= result.subtotal
    assert abs(result.vat - Fraction(result.subtotal - result.discount, 10)) <= Fraction(1, 2)
    if coupon and coupon.percent_off:
        exact = Fraction(result.subtotal * coupon.percent_off, 100)
        assert abs(result.discount - exact) <= Fraction(1, 2)
    assert result.total > 0


@given(lines, coupons, st.randoms())
def test_the_total_does_not_depend_on_how_lines_are_ordered_or_split(lines, coupon, random):
    split = [part for p, n in lines for part in ((p, n // 2), (p, n - n // 2)) if part[1]]
    random.shuffle(split)
    assert quoted(split, coupon).total == quoted(lines, coupon).total


@pytest.mark.parametrize(
    ("coupon", "reason"),
    [
        (Coupon("C", 10, 0, 0, None, False), "has ended"),
        (Coupon("C", 10, 0, 0, 3, True, uses=3), "used up"),
        (Coupon("C", 10, 0, 1500_00, None, True), "৳1,500.00 or more"),
    ],
)
def test_a_coupon_that_does_not_apply_says_why(coupon, reason):
    with pytest.raises(Unquotable, match=reason):
        quoted([(100_00, 1)], coupon)
