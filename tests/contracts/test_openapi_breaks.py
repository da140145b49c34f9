"""Each case changes the committed OpenAPI file in one place."""

import json
from functools import reduce
from operator import getitem

import pytest

from tests.contracts.openapi_breaks import breaks
from tests.contracts.wiring import OPENAPI

GONE = object()
TEXT, NULL = {"type": "string"}, {"type": "null"}
PRODUCTS = ("paths", "/api/v1/products", "get")
CATEGORIES = ("paths", "/api/v1/categories", "get")


def schema(name, *inside):
    return "components", "schemas", name, *inside


def field(name, key, *inside):
    return schema(name, "properties", key, *inside)


def breaks_after(place, value):
    old, new = (json.loads(OPENAPI.read_bytes()) for _ in range(2))
    parent = reduce(getitem, place[:-1], new)
    if value is GONE:
        del parent[place[-1]]
    else:
        parent[place[-1]] = value
    assert new != old
    return breaks(old, new)


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        (PRODUCTS, GONE, "GET /api/v1/products: it is gone"),
        ((*PRODUCTS, "security"), [{"token": []}], "it needs other credentials"),
        ((*PRODUCTS, "parameters", 0), GONE, "query q is gone"),
        ((*PRODUCTS, "parameters", 0, "required"), True, "query q is now required"),
        ((*PRODUCTS, "parameters", 0, "schema", "default"), "rice", "q has another default"),
        ((*PRODUCTS, "responses", "200"), GONE, "it no longer answers 200"),
        ((*PRODUCTS, "responses", "202"), {}, "it may now answer 202"),
        ((*PRODUCTS, "responses", "200", "content"), {}, "200 is no longer application/json"),
        (field("Product", "price_minor"), GONE, "200.items[].price_minor is gone"),
        (field("Product", "price_minor"), {"type": "number"}, "price_minor may now be number"),
        (field("Product", "name"), {"anyOf": [TEXT, NULL]}, "200.name may now be null"),
        (schema("Token", "required"), [], "201.token is now optional"),
        (field("Order", "status", "enum"), ["paid", "lost"], "status changed its enum"),
        (field("Order", "placed_at", "format"), GONE, "placed_at changed its format"),
        (field("NewOrder", "coupon"), GONE, "body.coupon is gone"),
        (field("NewOrder", "coupon"), TEXT, "body.coupon no longer takes null"),
        (schema("NewOrder", "required"), ["gift"], "body.gift is now required"),
        (schema("NewOrder", "additionalProperties"), False, "changed its additionalProperties"),
        (field("NewOrder", "language", "enum"), ["en"], "language changed its enum"),
        (field("NewLine", "quantity", "maximum"), 2, "lines[].quantity changed its maximum"),
        (field("NewLine", "quantity", "minimum"), 2, "lines[].quantity changed its minimum"),
        (field("NewLine", "quantity", "multipleOf"), 2, "changed its multipleOf"),
        (field("NewLine", "sku", "pattern"), "^A", "lines[].sku changed its pattern"),
    ],
)
def test_a_breaking_change_is_named(place, value, cause):
    assert any(cause in each for each in breaks_after(place, value))


@pytest.mark.parametrize(
    ("place", "value"),
    [
        (("paths", "/api/v1/new"), {"get": {"responses": {}}}),
        ((*CATEGORIES, "parameters"), [{"in": "query", "name": "new", "schema": TEXT}]),
        ((*CATEGORIES, "responses", "429"), {}),
        (("paths", "/api/v1/orders", "get", "security"), GONE),
        (field("Product", "colour"), TEXT),
        (field("Product", "name", "description"), "In English."),
        (field("Product", "price_minor"), {"type": "integer"}),
        (field("Order", "status", "enum"), ["paid"]),
        (field("NewOrder", "gift"), {"type": "boolean"}),
        (schema("NewOrder", "required"), []),
        (field("NewOrder", "language", "enum"), ["en", "bn", "hi"]),
        (field("NewLine", "quantity", "maximum"), GONE),
        (field("NewLine", "quantity", "type"), "number"),
    ],
)
def test_a_compatible_change_passes(place, value):
    assert breaks_after(place, value) == []
