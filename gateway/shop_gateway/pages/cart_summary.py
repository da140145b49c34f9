"""A cart with its names and amounts, as the cart and checkout pages show it."""

from dataclasses import dataclass

from shop.pricing.v1.pricing_pb2 import Quote, QuoteResult
from shop_gateway.facade.carts import Cart
from shop_gateway.facade.products import Offer
from shop_gateway.facade.shop import Shop
from shop_gateway.pages.request import PageRequest


@dataclass(slots=True)
class Line:
    offer: Offer
    quantity: int
    price_minor: int | None  # the quote's, or else the last one known


@dataclass(slots=True)
class CartSummary:
    cart: Cart
    lines: list[Line]
    quote: Quote | None = None  # None while pricing is down: a last known price is never charged
    coupon: str = ""  # the cart's, if the quote includes it
    refusal: QuoteResult.Refusal | None = None  # why there is no coupon in it, or no quote


async def summarize_cart(request: PageRequest, shop: Shop) -> CartSummary:
    if request.session is None:
        cart = Cart()
    elif "order" in request.degraded:  # order just failed this request; do not wait again
        cart = await shop.carts.get(request.session)
    else:
        cart = await shop.checkout.settled_cart(request.session)
    request.cart_units = sum(cart.units.values())  # settling may have changed it
    if not cart.units:
        return CartSummary(cart, [])
    # Quote with and without the coupon, in one call: it may have expired since it was added.
    offers, results = await shop.fan_out(
        shop.products.many(list(cart.units)),
        shop.quotes.previews(cart.units, [cart.coupon, ""] if cart.coupon else [""]),
    )
    lines = [Line(each, cart.units[each.entry.sku], each.price_minor) for each in offers]
    summary = CartSummary(cart, lines)
    request.degraded.update(*(each.degraded for each in offers))
    if results is None:
        request.degraded.add("pricing")
        return summary
    summary.refusal = results[0].refusal if results[0].HasField("refusal") else None
    summary.coupon = "" if summary.refusal else cart.coupon
    if quotes := [each.quote for each in results if each.HasField("quote")]:
        summary.quote = quotes[0]
        for line, price in zip(lines, summary.quote.unit_prices_minor, strict=True):
            line.price_minor = price
    return summary
