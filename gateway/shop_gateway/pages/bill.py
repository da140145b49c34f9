"""A cart with its names and amounts, as the cart and checkout pages show it."""

from dataclasses import dataclass

from shop.pricing.v1.pricing_pb2 import Quote
from shop_gateway.facade.carts import Cart
from shop_gateway.facade.products import Offer
from shop_gateway.facade.shop import Shop
from shop_gateway.pages.visit import Visit


@dataclass(slots=True)
class Line:
    offer: Offer
    quantity: int
    price_minor: int | None  # the quote's, or else the last one known


@dataclass(slots=True)
class Bill:
    cart: Cart
    lines: list[Line]
    quote: Quote | None = None  # None while pricing is down: a last known price is never charged
    coupon: str = ""  # the cart's, if the quote includes it
    refusal: str = ""  # why the coupon is left out, or why there is no quote


async def bill_for(visit: Visit, shop: Shop) -> Bill:
    if visit.session is None:
        cart = Cart()
    elif "order" in visit.degraded:  # it has just failed this request, and little time is left
        cart = await shop.carts.get(visit.session)
    else:
        cart = await shop.checkout.settled_cart(visit.session)
    visit.cart_units = sum(cart.units.values())  # the header may have counted before the settling
    if not cart.units:
        return Bill(cart, [])
    # With and without the coupon, in one call, since it may have run out since it was added.
    offers, results = await shop.fan_out(
        shop.products.many(list(cart.units)),
        shop.quotes.previews(cart.units, [cart.coupon, ""] if cart.coupon else [""]),
    )
    lines = [Line(each, cart.units[each.entry.sku], each.price_minor) for each in offers]
    bill = Bill(cart, lines)
    visit.degraded.update(*(each.degraded for each in offers))
    if results is None:
        visit.degraded.add("pricing")
        return bill
    bill.refusal = results[0].refusal.message
    bill.coupon = "" if bill.refusal else cart.coupon
    if quotes := [each.quote for each in results if each.HasField("quote")]:
        bill.quote = quotes[0]
        for line, price in zip(lines, bill.quote.unit_prices_minor, strict=True):
            line.price_minor = price
    return bill
