import pytest

from shop_gateway import retry_advice


def advice(method, path, *headers):
    return retry_advice.advice({"method": method, "path": path, "headers": headers})


@pytest.mark.parametrize(
    "path", ["products", "products/TEA", "coupons/EID10", "reviews/0199-some-id"]
)
def test_a_staff_put_is_safe_to_resend_only_with_a_key(path):
    assert advice("PUT", f"/api/v1/staff/{path}", (b"idempotency-key", b"k")) == retry_advice.SAFE
    assert "Idempotency-Key" in advice("PUT", f"/api/v1/staff/{path}")


@pytest.mark.parametrize(
    "path", ["/cart/add/TEA", "/sign-up", "/api/v1/password-resets", "/api/v1/a-new-route"]
)
def test_a_key_does_not_make_a_route_safe_that_ignores_it(path):
    assert "safe" not in advice("POST", path, (b"idempotency-key", b"k"))
    assert advice("GET", path) == retry_advice.SAFE
