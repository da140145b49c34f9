"""Products, with their prices and stock."""

from collections.abc import Collection
from contextlib import suppress
from typing import Annotated

from pydantic import BaseModel, Field
from starlette.responses import Response

from shop.inventory.v1.inventory_pb2 import Stock
from shop_chassis.errors import Conflict, Refused, Unavailable
from shop_gateway import fields
from shop_gateway.facade.product_changes import Expected, ProductChange, Progress, texts_of
from shop_gateway.facade.products import Entry, Offer
from shop_gateway.facade.shop import Shop
from shop_gateway.pages import assets
from shop_gateway.pages.browse import Filters
from shop_gateway.pages.forms import EMPTY, Form, FromText, OrBlank, Price, taka_input
from shop_gateway.pages.request import PageRequest
from shop_gateway.pages.responses import redirect
from shop_gateway.pages.site import Access, Site
from shop_gateway.pages.staff import editing
from shop_gateway.pages.views import View


class Edit(ProductChange, extra="ignore"):
    price_minor: Price | None = Field(None, alias="price")
    available: Annotated[fields.Stock, FromText] | None = None


class NewProduct(Edit):
    sku: fields.Sku
    available: Annotated[Annotated[fields.Stock, FromText] | None, OrBlank] = None


class Seen(BaseModel):
    price: Annotated[Price | None, OrBlank] = None
    available: Annotated[Annotated[int, Field(ge=0, lt=2**31)] | None, OrBlank] = None
    stock_edit: Annotated[int, Field(ge=0, lt=2**63)] = 0


# The field of `ProductChange` for each input of the form.
INPUTS = {each.alias or name: name for name, each in Edit.model_fields.items()}


def add_pages(site: Site, shop: Shop) -> None:
    @site.page("/staff", Access.STAFF)
    async def products(request: PageRequest) -> View:
        listing = await shop.products.search(request.query.read(Filters).search())
        request.degraded.update(listing.degraded)
        return View("staff/products.html", listing=listing)

    @site.page("/staff/new-product", Access.STAFF)
    async def blank(request: PageRequest) -> View:
        editing.refresh(request.form, {})
        return await form_page(None)

    @site.form("/staff/new-product", Access.STAFF)
    async def create(request: PageRequest) -> Response:
        new = request.form.read(NewProduct)
        _check_category(request.form, new)
        change = _change(new)
        key = editing.idempotency_key(request, new.sku, change.model_dump())
        try:
            (put,) = await shop.staff.put_products({new.sku: change}, key, only_new=True)
        except Refused as refusal:  # its details did not cross the RPC
            refusal.details = {"variant": "creating", "sku": new.sku}
            raise
        if not put.created:
            request.form.data["form_id"] = editing.new_form_id()  # the next try is a new one
            message = f"There is a product {put.sku} already."
            raise Conflict("sku-taken", message, variant="named", sku=put.sku)
        return redirect(f"/staff/products/{put.sku}", done="saved")

    @site.page("/staff/products/{sku}", Access.STAFF)
    async def product(request: PageRequest) -> View:
        sku, form = request.path_params["sku"], request.form
        shop.products.invalidate(sku)  # another gateway may have just saved it
        try:
            offer = await shop.products.one(sku)
        except Unavailable:
            if not form.data:
                raise
            return await form_page(Entry(sku, sku))  # what was typed must not be lost
        request.degraded.update(offer.degraded)
        editing.refresh(form, _values(offer))
        if offer.available is not None:
            with suppress(Unavailable):
                _refresh_stock(form, await shop.staff.stock_of(sku))
        for name in INPUTS:  # a value that is not known starts blank
            if name not in form.data:
                form.data[name] = form.data[f"was_{name}"] = ""
        return await form_page(offer.entry)

    @site.form("/staff/products/{sku}", Access.STAFF)
    async def save(request: PageRequest) -> Response:
        sku, form = request.path_params["sku"], request.form
        if not (changed := editing.changed_fields(form, INPUTS)):
            return redirect(request.link(done="unchanged"))
        given = dict(changed)
        if "category_bn" in changed:  # it is the name of the category given with it
            given["category"] = form.value("category")
        edit = form.check(Edit, given)
        _check_category(form, edit, renaming="category" not in changed)
        change, expected, progress = _change(edit), _expected(form, given), Progress()
        key = editing.idempotency_key(request, change.model_dump(), expected)
        try:
            await shop.products.entry(sku)
            await shop.staff.edit_product(sku, change, expected, key, progress)
        except (Refused, Unavailable):
            saved = [name for name in changed if INPUTS[name] in progress.saved]
            unknown = [name for name in changed if INPUTS[name] in progress.unknown]
            editing.note_failure(form, changed, saved, unknown)
            raise
        return redirect(f"/staff/products/{sku}", done="saved")

    async def form_page(entry: Entry | None) -> View:
        categories = await shop.products.categories() or []
        return View(
            "staff/product.html", entry=entry, categories=categories, pictures=assets.PICTURES
        )


def _change(edit: Edit) -> ProductChange:
    return ProductChange(**edit.model_dump(exclude={"sku"}))


def _values(offer: Offer) -> dict[str, str]:
    """Apart from the stock, and leaving out what is not known to be the present value."""
    texts = texts_of(offer.entry)
    return (
        texts if "pricing" in offer.degraded else texts | {"price": taka_input(offer.price_minor)}
    )


def _refresh_stock(form: Form, stock: Stock) -> None:
    """Sales do not make the field stale, since inventory allows for them. Another edit does."""
    stale = ["available"] if str(stock.last_edit) != form.value("stock_edit") else []
    unanswered = "sent_available" in form.data
    if editing.refresh(form, {"available": str(stock.available)}, stale):
        form.data["stock_edit"] = str(stock.last_edit)
        if unanswered:
            # The other edit may be this form's own. Saving the typed number again would then bring
            # back the units sold since.
            form.data["available"] = form.current.pop("available")
            form.errors["available"] = editing.RESET


def _expected(form: Form, names: Collection[str]) -> Expected:
    texts = editing.expected_values(form, names)
    numbers = {"price": texts.pop("price", ""), "stock_edit": form.value("stock_edit", 0)}
    if texts.pop("available", None):  # the difference counts, so it is always from what was shown
        numbers["available"] = form.value("was_available")
    seen = form.check(Seen, numbers)
    if seen.available is None and "sent_available" in form.data:
        # The stock was unknown when this was typed, and the first save may have gone through and
        # been sold from. Edit number -1 makes inventory refuse, so the form shows the real stock.
        seen.available, seen.stock_edit = 0, -1
    return Expected(texts, seen.price, seen.available, seen.stock_edit)


def _check_category(form: Form, edit: Edit, *, renaming: bool = False) -> None:
    """Refuse what the catalog would leave unsaved."""
    if edit.category_bn and not edit.category:
        form.refuse({"category": EMPTY})
    if renaming and edit.category_bn == "":
        form.refuse({"category_bn": EMPTY})
