"""`shop import` and `shop export` against the running shop."""

import csv

import pytest

from shop_ops.catalog_files.client import signed_in
from shop_ops.catalog_files.reading import read
from shop_ops.catalog_files.upload import upload
from shop_ops.catalog_files.writing import atomic_file, download, write
from shop_ops.errors import ShopError
from tests.clients import eventually, shop_command, unique

HEADER = "sku,name,category,price,stock\n"


def shows(staff, sku, **expected):
    def check():
        assert expected.items() <= staff.get(f"/products/{sku}").json().items()
        return True

    return eventually(check)


def test_an_import_sets_the_stock_of_a_known_product_only_when_asked(stack, staff, tmp_path):
    sku = staff.new_product(available=7, description="Kept.")
    new, file = unique("TEST"), tmp_path / "products.csv"
    file.write_text(f"{HEADER}{sku},Tea,,55.55,30\n{new},Gur,,480,9\n")

    assert "Imported 2 products" in shop_command(stack.home, "import", file).stdout
    assert shows(staff, sku, name="Tea", price_minor=55_55, available=7, description="Kept.")
    assert shows(staff, new, name="Gur", price_minor=480_00, available=9)

    shop_command(stack.home, "import", file, "--set-stock")
    assert shows(staff, sku, available=30)


def test_a_mistake_in_the_last_row_keeps_every_row_out(stack, staff, tmp_path):
    sku, file = unique("TEST"), tmp_path / "products.csv"
    good = "".join(f"{sku}-{n},Tea,,10,1\n" for n in range(600))
    file.write_text(f"{HEADER}{good}{sku},Gur,,free,1\n")
    done = shop_command(stack.home, "import", file, check=False)
    assert done.returncode == 1
    assert "row 602, price: 'free' is not a price" in done.stderr
    assert staff.get(f"/products/{sku}-0").status_code == 404


def test_products_too_large_for_one_request_all_arrive(stack, staff):
    change = {"name": "Long", "price_minor": 100, "description_bn": "ই" * 2000}
    products = [(unique("TEST"), change) for _ in range(50)]
    with signed_in(stack.url("shop"), stack.staff()) as client:
        upload(client, products)
    assert all(shows(staff, sku, **change) for sku, _ in products)


def test_an_export_keeps_text_as_text_and_can_be_imported(stack, staff, tmp_path):
    formula = '=HYPERLINK("x")'
    sku = staff.new_product(55_55, 3, name=formula, name_bn="ইলিশ", description="007")
    file = tmp_path / "products.csv"

    def exported():  # the last page of products may be cached for a second
        shop_command(stack.home, "export", file)
        with file.open(encoding="utf-8-sig", newline="") as text:
            return {row["sku"]: row for row in csv.DictReader(text)}.get(sku)

    row = eventually(exported)
    assert (row["name"], row["description"], row["price"]) == (f"'{formula}", "'007", "55.55")
    assert file.read_bytes().startswith(b"\xef\xbb\xbfsku,name,category,price,stock,")
    with read(file) as products:
        again = dict(products)
    assert again[sku].items() <= staff.get(f"/products/{sku}").json().items()
    assert "FISH-HILSA-1KG" in again


@pytest.mark.separate_processes
def test_an_export_without_stock_counts_leaves_the_old_file_alone(breakable, tmp_path):
    file = tmp_path / "products.csv"
    breakable.instances.freeze("inventory")

    def refusal():  # comes once the counts in the gateway's cache are too old
        file.write_text("yesterday's")
        try:
            with atomic_file(file) as output:
                write(download(client), output)
        except ShopError as error:
            return str(error)

    with signed_in(breakable.url("shop"), breakable.staff(), timeout=0) as client:
        assert "no answer from inventory" in eventually(refusal)
    assert file.read_text() == "yesterday's"
    assert list(tmp_path.iterdir()) == [file]
