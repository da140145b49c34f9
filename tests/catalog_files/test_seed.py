"""The products that a new shop starts with, and their pictures."""

from pathlib import Path
from xml.etree import ElementTree

import shop_gateway
from shop_ops.bootstrap import seed
from shop_ops.catalog_files.reading import read
from tests.clients import eventually

PICTURES = Path(shop_gateway.__file__).parent / "static" / "pictures"
SHAPES = {"svg", "g", "path", "circle", "ellipse", "rect"}


def test_every_seed_product_has_a_picture_of_its_own():
    with read(seed.PRODUCTS) as products:
        named = [change["picture"] for _, change in products]
    assert sorted([*named, "placeholder"]) == sorted(each.stem for each in PICTURES.glob("*.svg"))


def test_pictures_are_plain_shapes_that_a_strict_security_policy_allows():
    for picture in PICTURES.glob("*.svg"):
        for element in ElementTree.parse(picture).iter():
            assert element.tag.removeprefix("{http://www.w3.org/2000/svg}") in SHAPES, picture
            assert not [name for name in element.attrib if name.startswith(("style", "on"))]


def test_seeding_again_changes_nothing_and_restocking_changes_only_stock(stack, staff):
    sku = "EKTARA"

    def state():
        product = staff.get(f"/products/{sku}").json()
        return product["name"], product["price_minor"], product["available"]

    staff.put(f"/staff/products/{sku}", json={"name": "Ours", "price_minor": 1, "available": 0})
    try:
        seed.seed(stack.url("shop"), stack.staff())
        # The answer to a change is read afresh, not from a cache.
        fresh = staff.put(f"/staff/products/{sku}", json={}).json()
        assert (fresh["name"], fresh["price_minor"], fresh["available"]) == ("Ours", 1, 0)
        seed.restock(stack.url("shop"), stack.staff())
        assert eventually(lambda: state() == ("Ours", 1, 3))
    finally:
        staff.put(f"/staff/products/{sku}", json={"name": "Ektara", "price_minor": 600_00})
