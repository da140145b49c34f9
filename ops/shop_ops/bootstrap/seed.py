"""Stock the shop with products.csv and a few coupons. What already exists is left as it is."""

import os
import sys
from pathlib import Path

from shop_ops.bootstrap import STAFF_EMAIL
from shop_ops.catalog_files.client import signed_in
from shop_ops.catalog_files.reading import read
from shop_ops.catalog_files.upload import upload
from shop_ops.errors import ShopError

PRODUCTS = Path(__file__).with_name("products.csv")
COUPONS = {
    "EID10": {"percent_off": 10},
    "BAZAR100": {"amount_off_minor": 100_00, "min_subtotal_minor": 1000_00},
    "FIRST50": {"percent_off": 25, "max_uses": 50},
}
TIMEOUT = 60.0  # seconds: the services have only just started, and are still finding each other
GOOD_ANSWERS = 6  # in a row, so that every gateway has given some


def seed(shop_url: str, staff: dict[str, str]) -> None:
    """Returns once product pages are served with nothing degraded."""
    with read(PRODUCTS) as products, signed_in(shop_url, staff, TIMEOUT) as client:
        upload(client, products, only_new=True)
        for code, terms in COUPONS.items():
            client.call("PUT", f"/staff/coupons/{code}", json=terms, params={"only_new": True})
        first_sku, _ = next(iter(products))
        for path in f"/products/{first_sku}", "/products":
            client.call("GET", path, in_a_row=GOOD_ANSWERS)


def restock(shop_url: str, staff: dict[str, str]) -> None:
    """Put the seed products' stock back to the file's, and change nothing else."""
    with read(PRODUCTS) as products, signed_in(shop_url, staff) as client:
        upload(client, ((sku, {"available": change["available"]}) for sku, change in products))


def main() -> None:
    secret = Path(os.environ["SHOP_SECRETS"], "seed", "staff_password")
    try:
        seed(os.environ["SHOP_URL"], {"email": STAFF_EMAIL, "password": secret.read_text()})
    except ShopError as error:
        sys.exit(f"The shop could not be seeded. {error}")
    print("The shop is stocked and open.")


if __name__ == "__main__":
    main()
