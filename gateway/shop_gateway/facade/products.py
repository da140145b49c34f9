"""A product as a shopper sees it, put together from catalog, pricing and inventory.

Each of the three has its own cache, which is also its fallback. Cache invalidation comes from each
service's feed of changes, which names a `subject` such as `price/SKU`. `degraded` names the
services that did not answer. A value that is not known is None, never 0.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from sys import intern
from typing import NamedTuple

from shop.catalog.v1 import catalog_pb2 as catalog
from shop.inventory.v1 import inventory_pb2 as inventory
from shop.pricing.v1 import pricing_pb2 as pricing
from shop_chassis.cache import Cache, Cached, V
from shop_chassis.calls.fanout import FanOut
from shop_chassis.calls.rpc import RpcClient
from shop_chassis.errors import NotFound, Unavailable
from shop_gateway.fields import SKU


class Search(NamedTuple):
    words: str = ""
    category: str = ""
    min_price_minor: int | None = None
    max_price_minor: int | None = None
    sort: "catalog.Sort.ValueType" = catalog.SORT_UNSPECIFIED
    cursor: str = ""
    page_size: int = 0


class Entry(NamedTuple):
    """A catalog entry. A protobuf message would keep its whole batch's response in memory."""

    sku: str
    name: str
    name_bn: str = ""
    category: str = ""  # a slug
    category_name: str = ""
    category_name_bn: str = ""
    description: str = ""
    description_bn: str = ""
    picture: str = ""


@dataclass(slots=True)
class Offer:
    """A product with its price and stock."""

    entry: Entry
    price_minor: int | None  # the last one known, if pricing is degraded
    available: int | None
    degraded: list[str]


@dataclass(slots=True)
class Listing:
    offers: list[Offer]
    next_cursor: str
    degraded: list[str]


class Products:
    def __init__(
        self, names: RpcClient, prices: RpcClient, stock: RpcClient, fan_out: FanOut
    ) -> None:
        self._fan_out = fan_out
        self._get_products = names.plural("GetProducts", str, catalog.Product)
        self._search = names.plural("SearchProducts", catalog.Search, catalog.ProductPage)
        self._get_bought_together = names.plural("GetBoughtTogether", str, catalog.Companions)
        self._list_categories = names.single(
            "ListCategories", catalog.ListCategoriesRequest, catalog.ListCategoriesResponse
        )
        self._get_prices = prices.plural("GetPrices", str, pricing.Price)
        self._get_stock = stock.plural("GetStock", str, inventory.Stock)

        feed = names.invalidation_feed()
        self._entries = Cache("products", feed, self._load_entries, subject="product/{}".format)
        self._pages = Cache(
            "searches", feed, self._load_pages, subject=_listings_subject, weigh=_weigh
        )
        self._categories = Cache(
            "categories", feed, self._load_categories, subject=_listings_subject
        )
        self._bought_together = Cache(
            "companions", feed, self._load_bought_together, subject="companions/{}".format
        )
        self._prices = Cache(
            "prices", prices.invalidation_feed(), self._load_prices, subject="price/{}".format
        )
        self._stock = Cache(
            "stock", stock.invalidation_feed(), self._load_stock, subject="stock/{}".format
        )

    async def one(self, sku: str) -> Offer:
        ((entry, price, stock),) = await self._look_up([valid_sku(sku)])
        return _offer(_known(entry), entry.degraded, price, stock)

    async def entry(self, sku: str) -> Entry:
        """Needs the catalog alone."""
        return _known(await self._entries.get(valid_sku(sku)))

    async def named(self, skus: Sequence[str]) -> tuple[list[Entry], bool]:
        """For an order's lines, and whether that is degraded. An unknown name becomes the SKU."""
        found = await self._entries.many(skus)
        entries = [each.value or Entry(sku, sku) for sku, each in zip(skus, found, strict=True)]
        return entries, any(each.degraded for each in found)

    async def many(self, skus: Sequence[str]) -> list[Offer]:
        return [
            _offer(entry.value or Entry(sku, sku), entry.degraded, price, stock)
            for sku, (entry, price, stock) in zip(skus, await self._look_up(skus), strict=True)
        ]

    async def search(self, search: Search) -> Listing:
        page = await self._pages.get(search)
        entries, next_cursor = _known(page)
        skus = [entry.sku for entry in entries]
        prices, stock = self._prices.fresh(skus), self._stock.fresh(skus)
        if prices is None or stock is None:
            prices, stock = await self._fan_out(self._prices.many(skus), self._stock.many(skus))
        known = zip(entries, prices, stock, strict=True)
        offers = [_offer(entry, page.degraded, price, units) for entry, price, units in known]
        return _listing(offers, next_cursor, page.degraded)

    async def bought_together(self, sku: str) -> Listing:
        """Empty while it cannot be known."""
        found = await self._bought_together.get(sku)
        known = await self._look_up(found.value) if found.value else ()
        offers = [_offer(e.value, e.degraded, price, stock) for e, price, stock in known if e.value]
        return _listing(offers, "", found.degraded)

    async def categories(self) -> Sequence[catalog.Category] | None:
        """None while they cannot be known."""
        return (await self._categories.get("all")).value

    def invalidate(self, sku: str) -> None:
        """Cache invalidation in this gateway, at once. The others learn from the feeds."""
        for cache in self._entries, self._prices, self._stock:
            cache.invalidate(sku)

    async def _look_up(
        self, skus: Sequence[str]
    ) -> Iterable[tuple[Cached[Entry], Cached[int], Cached[int]]]:
        entries = self._entries.fresh(skus)
        prices, stock = self._prices.fresh(skus), self._stock.fresh(skus)
        if entries is None or prices is None or stock is None:
            entries, prices, stock = await self._fan_out(
                self._entries.many(skus), self._prices.many(skus), self._stock.many(skus)
            )
        return zip(entries, prices, stock, strict=True)

    async def _load_entries(self, skus: list[str]) -> list[Entry | None]:
        return [_entry(each) if each.sku else None for each in await self._get_products.many(skus)]

    async def _load_pages(self, searches: list[Search]) -> list[tuple[list[Entry], str]]:
        pages = await self._search.many([catalog.Search(**each._asdict()) for each in searches])
        return [(list(map(_entry, page.products)), page.next_cursor) for page in pages]

    async def _load_bought_together(self, skus: list[str]) -> list[tuple[str, ...]]:
        return [tuple(each.skus) for each in await self._get_bought_together.many(skus)]

    async def _load_categories(self, _: list[str]) -> list[list[catalog.Category]]:
        return [list((await self._list_categories(catalog.ListCategoriesRequest())).categories)]

    async def _load_prices(self, skus: list[str]) -> list[int | None]:
        prices = await self._get_prices.many(skus)
        return [each.price_minor if each.HasField("price_minor") else None for each in prices]

    async def _load_stock(self, skus: list[str]) -> list[int]:
        return [each.available for each in await self._get_stock.many(skus)]


def valid_sku(sku: str) -> str:
    if not SKU.fullmatch(sku):
        raise _unknown()
    return sku


def _offer(entry: Entry, stale: bool, price: Cached[int], stock: Cached[int]) -> Offer:
    degraded = []
    if stale:
        degraded.append("catalog")
    if price.degraded:
        degraded.append("pricing")
    if stock.degraded:
        degraded.append("inventory")
    # An old price is worth showing. An old count of stock is not.
    return Offer(entry, price.value, None if stock.degraded else stock.value, degraded)


def _listing(offers: list[Offer], next_cursor: str, stale: bool) -> Listing:
    degraded = {name for offer in offers for name in offer.degraded}
    return Listing(offers, next_cursor, sorted(degraded | {"catalog"} if stale else degraded))


def _listings_subject(_key: object) -> str:
    return "listings"


def _weigh(page: tuple[list[Entry], str]) -> int:
    """How many entries of the cache's capacity a page of results counts as."""
    return 4 + 4 * len(page[0])


def _entry(product: catalog.Product) -> Entry:
    category = product.category
    return Entry(
        product.sku,
        product.name,
        product.name_bn,
        intern(category.slug),
        intern(category.name),
        intern(category.name_bn),
        product.description,
        product.description_bn,
        intern(product.picture),
    )


def _known(found: Cached[V]) -> V:
    if found.value is not None:
        return found.value
    raise Unavailable("catalog", "nothing cached") if found.degraded else _unknown()


def _unknown() -> NotFound:
    return NotFound("no-such-product", "There is no such product.")
