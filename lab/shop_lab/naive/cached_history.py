"""Order with a cache in front of its history query: the usual answer to a slow query.

The policy's `cache.ttl` governs it. A new order does not show until its customer's entry expires.
"""

from functools import partial
from unittest.mock import patch

from shop.order.v1.order_pb2 import Order
from shop_chassis.cache import Cache
from shop_chassis.database import Database
from shop_chassis.errors import Unavailable
from shop_chassis.events.outbox import Outbox
from shop_chassis.lifecycle import run
from shop_chassis.service import Service
from shop_order.__main__ import wire
from shop_order.store import Store


class CachedStore(Store):
    def __init__(self, database: Database, outbox: Outbox, service: Service) -> None:
        super().__init__(database, outbox)
        self._pages = Cache("histories", service.dependency("postgres"), self._load)

    async def histories(self, customers: list[str], before: list[str]) -> list[list[Order]]:
        pages = await self._pages.many(list(zip(customers, before, strict=True)))
        if any(page.degraded for page in pages):
            raise Unavailable("postgres", "no history")
        return [page.value or [] for page in pages]

    async def _load(self, keys: list[tuple[str, str]]) -> list[list[Order]]:
        return await super().histories([who for who, _ in keys], [before for _, before in keys])


def wire_with_cache(service: Service) -> None:
    with patch("shop_order.__main__.Store", partial(CachedStore, service=service)):
        wire(service)


if __name__ == "__main__":
    run("order", wire_with_cache)
