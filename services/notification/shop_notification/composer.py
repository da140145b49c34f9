"""Gather what an e-mail needs from other services, and compose it."""

from collections.abc import Iterable

from shop.account.v1.account_pb2 import GetResetTokenRequest, GetResetTokenResponse
from shop.account.v1.events_pb2 import PasswordResetRequested
from shop.catalog.v1.catalog_pb2 import Product
from shop.order.v1.order_pb2 import Order
from shop_chassis import deadline
from shop_chassis.cache import Cache
from shop_chassis.calls.rpc import RpcClient
from shop_chassis.errors import Refused, Unavailable
from shop_chassis.telemetry.logs import log
from shop_notification import emails
from shop_notification.domain import Deferred, Email, Kind, QueuedEmail

LOOKUP_TIMEOUT = 1.0  # seconds; short, since other e-mail waits meanwhile


class Composer:
    def __init__(self, catalog: RpcClient, account: RpcClient, shop_url: str) -> None:
        get_products = catalog.plural("GetProducts", str, Product)
        self._products = Cache("product names", catalog.dependency, get_products.many)
        self._token = account.single("GetResetToken", GetResetTokenRequest, GetResetTokenResponse)
        self._shop_url = shop_url.rstrip("/")

    async def products_for(self, batch: Iterable[QueuedEmail]) -> dict[str, Product]:
        """One call for a whole batch. If it fails, the e-mails show SKUs in place of names."""
        orders = (Order.FromString(each.content) for each in batch if each.kind is not Kind.RESET)
        skus = list({line.sku for order in orders for line in order.lines})
        try:
            with deadline.within(LOOKUP_TIMEOUT):
                found = await self._products.many(skus)
        except Refused as refusal:
            log.warning("catalog gave no product names", reason=str(refusal))
            return {}
        return {each.value.sku: each.value for each in found if each.value}

    async def compose(self, queued: QueuedEmail, products: dict[str, Product]) -> Email:
        if queued.kind is not Kind.RESET:
            order = Order.FromString(queued.content)
            return emails.about_order(queued.kind, order, products, self._shop_url)
        event = PasswordResetRequested.FromString(queued.content)
        try:
            with deadline.within(LOOKUP_TIMEOUT):
                reset = await self._token(GetResetTokenRequest(reset_id=event.reset_id))
        except Unavailable as error:  # only this e-mail needs account, so the others go on
            raise Deferred("no-token", str(error)) from error
        return emails.about_reset(event, reset, self._shop_url)
