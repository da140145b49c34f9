"""The products to view and buy, read from whatever catalog the shop has.

Given the staff password, orders go to a few products of the test's own, restocked at each start,
so that no run uses up real stock. Without it, shoppers buy what is in stock until it runs out.
"""

from dataclasses import dataclass, field
from typing import Any

import requests

API = "/api/v1"
STOCK = 10_000_000
TEST_PRODUCTS = {
    "LOAD-TEST-1": "Small gift hamper (for load tests)",
    "LOAD-TEST-2": "Family gift hamper (for load tests)",
    "LOAD-TEST-3": "Large gift hamper (for load tests)",
}
FLASH_SKU, FLASH_NAME = "LOAD-TEST-FLASH", "Limited gift hamper (for load tests)"


class ShopNotReady(Exception):
    pass


@dataclass
class Catalog:
    skus: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)
    to_buy: list[str] = field(default_factory=list)
    flash_sku: str = ""  # the one product of a flash sale

    def load(self, host: str, own_products: bool) -> None:
        products = call_api(host, "GET", "/products?limit=100")["items"]
        in_stock = [each["sku"] for each in products if each["available"] != 0]
        if not (products and (own_products or in_stock)):
            raise ShopNotReady("Nothing is in stock. Run `shop heal --restock`.")
        self.skus = [each["sku"] for each in products]
        self.words = [each["name"].split()[0] for each in products]
        self.categories = [each["slug"] for each in call_api(host, "GET", "/categories")["items"]]
        self.to_buy = list(TEST_PRODUCTS) if own_products else in_stock
        self.flash_sku = FLASH_SKU if own_products else in_stock[0]


catalog = Catalog()


def stock_own_products(host: str, staff: dict[str, str], flash_units: int) -> None:
    stock = {sku: (name, STOCK) for sku, name in TEST_PRODUCTS.items()}
    if flash_units:
        stock[FLASH_SKU] = FLASH_NAME, flash_units
    products = {
        sku: {"name": name, "price_minor": 950_00, "available": units}
        for sku, (name, units) in stock.items()
    }
    token = call_api(host, "POST", "/sessions", staff)["token"]
    call_api(host, "PUT", "/staff/products", {"products": products}, token)


def call_api(host: str, method: str, path: str, body: Any = None, token: str = "") -> Any:
    """A request outside the test, which no figure counts."""
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    try:
        with requests.Session() as session:
            session.trust_env = False  # straight to the shop, as the load goes, past any HTTP_PROXY
            url = host + API + path
            answer = session.request(method, url, json=body, headers=headers, timeout=10)
        answer.raise_for_status()
        return answer.json()
    except requests.RequestException as error:
        got = "no answer" if error.response is None else error.response.status_code
        raise ShopNotReady(f"{method} {host}{API}{path} got {got}.") from None
