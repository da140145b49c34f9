"""Clients for the saga's remote steps. Calls for different orders share a batch RPC."""

from shop.inventory.v1.inventory_pb2 import Reservation, ReservationResult
from shop.payment.v1 import payment_pb2
from shop.pricing.v2.pricing_pb2 import Basket, OrderBasket, QuoteResult
from shop_chassis import long_poll
from shop_chassis.calls.rpc import RpcClient
from shop_chassis.errors import Unavailable
from shop_order.domain import Charge, Order, OutOfStock, Quote, Rejection
from shop_order.sold_out import SoldOutCache

# Seconds. This outlasts payment's timeout on the provider. After it, a later attempt takes over.
POLL_CHARGE_FOR = 10

_CHARGES: dict[int, Charge] = {
    payment_pb2.PAYMENT_STATUS_SUCCEEDED: Charge.SUCCEEDED,
    payment_pb2.PAYMENT_STATUS_DECLINED: Charge.DECLINED,
    payment_pb2.PAYMENT_STATUS_VOIDED: Charge.VOIDED,
}


class PricingClient:
    def __init__(self, v1: RpcClient, v2: RpcClient) -> None:
        self._quote = v2.plural("QuoteOrders", OrderBasket, QuoteResult)
        self._release = v1.plural("ReleaseCoupons", str, str)

    async def quote(self, order: Order) -> Quote:
        lines = [Basket.Line(sku=sku, quantity=units) for sku, units in order.units.items()]
        basket = Basket(lines=lines, coupon=order.coupon)
        result = await self._quote(OrderBasket(order_id=order.id, basket=basket))
        if not result.HasField("quote"):
            raise Rejection(result.refusal.cause, result.refusal.message, **result.refusal.details)
        quote = result.quote
        if quote.total.currency != "BDT":  # the provider would charge the number as paisa
            raise Unavailable("pricing", "the quote is not in taka", retryable=False)
        return Quote(
            [price.minor for price in quote.unit_prices],
            quote.subtotal.minor,
            quote.discount.minor,
            quote.vat.minor,
            quote.delivery.minor,
            quote.total.minor,
        )

    async def release_coupon(self, order: Order) -> None:
        await self._release(order.id)


class InventoryClient:
    def __init__(self, client: RpcClient, sold_out: SoldOutCache) -> None:
        self._reserve = client.plural("Reserve", Reservation, ReservationResult)
        self._release = client.plural("Release", str, str)
        self._sold_out = sold_out

    async def reserve(self, order: Order) -> None:
        result = await self._reserve(Reservation(order_id=order.id, units=order.units))
        if result.sold_out:
            self._sold_out.add(result.short_sku)
        if not result.held:
            raise OutOfStock(result.short_sku)

    async def release(self, order: Order) -> None:
        await self._release(order.id)


class PaymentClient:
    def __init__(self, client: RpcClient) -> None:
        self._charge = client.plural("Charge", payment_pb2.NewCharge, int)
        self._void = client.plural("Void", str, int)
        self._refund = client.plural("Refund", str, int)

    async def charge(self, order: Order) -> Charge:
        assert order.total is not None
        charge = payment_pb2.NewCharge(
            order_id=order.id,
            amount_minor=order.total,
            card=order.card,
            asked_before=order.attempt > 1,
        )
        status = await self._charge(charge)
        charge.asked_before = True
        status = await long_poll.poll(
            status,
            lambda: self._charge(charge),
            is_pending=lambda status: status == payment_pb2.PAYMENT_STATUS_PROCESSING,
            backoff=(0.025, 0.5),
            within=POLL_CHARGE_FOR,
        )
        return _definite(status)

    async def void(self, order: Order) -> Charge:
        return _definite(await self._void(order.id))

    async def refund(self, order: Order) -> None:
        if await self._refund(order.id) != payment_pb2.PAYMENT_STATUS_REFUNDED:
            raise Unavailable("provider", "no refund yet", retryable=False)


def _definite(status: int) -> Charge:
    if status not in _CHARGES:
        raise Unavailable("provider", "no answer yet", retryable=False)
    return _CHARGES[status]
