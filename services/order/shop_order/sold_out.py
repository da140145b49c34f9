"""A cache of the products that inventory has just reported as sold out.

In a flash sale most orders come too late. Rejecting them on arrival keeps the queue for orders that
can succeed. The limit: a product that has been restocked may be refused for one more second, so
the cache is used only while the queue is long.
"""

from time import monotonic

from shop_order.domain import OutOfStock, Purchase

TTL = 1.0  # seconds
LONG_QUEUE = 100  # pending orders


class SoldOutCache:
    def __init__(self) -> None:
        self._expiry: dict[str, float] = {}  # by SKU

    def add(self, sku: str) -> None:
        now = monotonic()
        self._expiry = {each: at for each, at in self._expiry.items() if at > now}
        self._expiry[sku] = now + TTL

    def rejection(self, purchase: Purchase, queue_depth: int) -> OutOfStock | None:
        if queue_depth >= LONG_QUEUE:
            for sku in purchase.units:
                if self._expiry.get(sku, 0) > monotonic():
                    return OutOfStock(sku)
        return None
