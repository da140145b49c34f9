"""What there is to look at and to buy, learnt from whatever catalog the shop has.

Given the staff password, orders go to a few products of the test's own, restocked at each start,
so that no run uses up real stock. Without it, shoppers buy what is in stock until it runs out.
"""

from dataclasses import dataclass, field
from typing import Any

import requests

API = "/api/v1"
PLENTY = 10_000_000
GOODS = {
    "LOAD-TEST-1": "Small gift hamper (for load tests)",
    "LOAD-TEST-2": "Family gift hamper (for load tests)",
    "LOAD-TEST-3": "Large gift hamper (for load tests)",
}
RARITY, RARITY_NAME = "LOAD-TEST-FLASH", "Limited gift hamper (for load tests)"


class ShopNotReady(Exception):
    pass


@dataclass
class Shelves:
    skus: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)
    to_buy: list[str] = field(default_factory=list)
    rarity: str = ""  # the one product of a flash sale

    def learn(self, host: str, own_goods: bool) -> None:
        products = ask(host, "GET", "/products?limit=100")["items"]
        in_stock = [each["sku"] for each in products if each["available"] != 0]
        if not (products and (own_goods or in_stock)):
            raise ShopNotReady("Nothing is in stock. Run `shop heal --restock`.")
        self.skus = [each["sku"] for each in products]
        self.words = [each["name"].split()[0] for each in products]
        self.categories = [each["slug"] for each in ask(host, "GET", "/categories")["items"]]
        self.to_buy = list(GOODS) if own_goods else in_stock
        self.rarity = RARITY if own_goods else in_stock[0]


shelves = Shelves()


def stock_own_goods(host: str, staff: dict[str, str], rare_units: int) -> None:
    goods = {sku: (name, PLENTY) for sku, name in GOODS.items()}
    if rare_units:
        goods[RARITY] = RARITY_NAME, rare_units
    products = {
        sku: {"name": name, "price_minor": 950_00, "available": units}
        for sku, (name, units) in goods.items()
    }
    token = ask(host, "POST", "/sessions", staff)["token"]
    ask(host, "PUT", "/staff/products", {"products": products}, token)


def ask(host: str, method: str, path: str, body: Any = None, token: str = "") -> Any:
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
