"""Protobuf in and out."""

import asyncio

from asyncpg import Record

from shop.catalog.v1 import catalog_pb2 as pb
from shop_catalog.claims import begin_edit, created_by_others
from shop_catalog.domain import Change
from shop_catalog.editing import lock_listings, put_products
from shop_catalog.search.finder import Finder
from shop_catalog.search.request import Search, Sort
from shop_catalog.store import Store
from shop_chassis.changes.log import ChangeLog
from shop_chassis.database import Database
from shop_chassis.errors import Invalid
from shop_chassis.idempotency.keys import once
from shop_chassis.telemetry import tracing

_TEXTS = "name", "name_bn", "category", "category_bn", "description", "description_bn", "picture"
_SORTS = {
    pb.SORT_UNSPECIFIED: None,
    pb.SORT_NAME: Sort.NAME,
    pb.SORT_PRICE_ASCENDING: Sort.CHEAPEST,
    pb.SORT_PRICE_DESCENDING: Sort.DEAREST,
    pb.SORT_NEWEST: Sort.NEWEST,
}


class CatalogRpc:
    def __init__(self, database: Database, changes: ChangeLog) -> None:
        self._database = database
        self._store = Store(database)
        self._finder = Finder(database)
        self._changes = changes

    async def list_changes(self, request: pb.ListChangesRequest) -> pb.ListChangesResponse:
        return pb.ListChangesResponse(**await self._changes.since(request.cursor))

    async def get_products(self, request: pb.GetProductsRequest) -> pb.GetProductsResponse:
        rows = await self._store.by_sku(list(request.skus))
        return pb.GetProductsResponse(
            products=(_product(rows[sku]) if sku in rows else pb.Product() for sku in request.skus)
        )

    async def search_products(self, request: pb.SearchProductsRequest) -> pb.SearchProductsResponse:
        # Validate all first. One bad search fails the batch, and the caller then retries in parts.
        searches = [_search(each) for each in request.searches]
        finding = map(self._finder.find, searches)
        pages = await asyncio.gather(*(tracing.for_item(*each) for each in enumerate(finding)))
        rows = await self._store.by_id({id_ for page in pages for id_ in page.ids})
        products = {id_: _product(row) for id_, row in rows.items()}
        return pb.SearchProductsResponse(
            pages=(
                pb.ProductPage(products=[products[id_] for id_ in ids], next_cursor=next_cursor)
                for ids, next_cursor in pages
            )
        )

    async def list_categories(self, _: pb.ListCategoriesRequest) -> pb.ListCategoriesResponse:
        rows = await self._store.categories()
        return pb.ListCategoriesResponse(categories=(pb.Category(**row) for row in rows))

    async def get_bought_together(
        self, request: pb.GetBoughtTogetherRequest
    ) -> pb.GetBoughtTogetherResponse:
        found = await self._store.bought_together(list(request.skus))
        return pb.GetBoughtTogetherResponse(companions=(pb.Companions(skus=skus) for skus in found))

    async def list_sku_twins(self, _: pb.ListSkuTwinsRequest) -> pb.ListSkuTwinsResponse:
        return pb.ListSkuTwinsResponse(skus=await self._store.sku_twins())

    async def begin_edit(self, request: pb.BeginEditRequest) -> pb.BeginEditResponse:
        skus = [item.sku for item in request.items]
        complete = {item.sku for item in request.items if item.complete}
        async with self._database.transaction("product.begin_edit") as connection:

            async def begin() -> pb.BeginEditResponse:
                await lock_listings(connection)
                edit, found = await begin_edit(connection, skus, complete)
                targets = (pb.BeginEditResponse.Target(sku=s, exists=e) for s, e in found)
                return pb.BeginEditResponse(edit=edit, targets=targets)

            key = request.idempotency_key
            begun = await once(connection, key, request, pb.BeginEditResponse, begin)
            # A retry gets the stored answer, but another edit may have created a product since.
            if new := {target.sku: target for target in begun.targets if not target.exists}:
                for sku in await created_by_others(connection, begun.edit, list(new)):
                    new[sku].exists = True
            return begun

    async def put_products(self, request: pb.PutProductsRequest) -> pb.PutProductsResponse:
        changes = [_change(each) for each in request.changes]
        created = await put_products(self._database, changes, request.edit)
        return pb.PutProductsResponse(created=created)


def _change(change: pb.ProductChange) -> Change:
    texts = {field.name: value for field, value in change.ListFields() if field.name in _TEXTS}
    return Change(change.sku, texts, change.only_if_new, dict(change.expected))


def _search(search: pb.Search) -> Search:
    if search.sort not in _SORTS:
        raise Invalid("bad-sort", "There is no such way to sort.")
    return Search.parse(
        search.words,
        search.category,
        search.min_price_minor if search.HasField("min_price_minor") else None,
        search.max_price_minor if search.HasField("max_price_minor") else None,
        _SORTS[search.sort],
        search.cursor,
        search.page_size,
    )


def _product(row: Record) -> pb.Product:
    _, sku, name, name_bn, description, description_bn, picture, slug, category, category_bn = row
    return pb.Product(
        sku=sku,
        name=name,
        name_bn=name_bn,
        category=pb.Category(slug=slug, name=category, name_bn=category_bn) if slug else None,
        description=description,
        description_bn=description_bn,
        picture=picture,
    )
