"""The whole facade, wired to the services."""

from shop.account.v1 import account_pb2
from shop.catalog.v1 import catalog_pb2
from shop.inventory.v1 import inventory_pb2
from shop.notification.v1 import notification_pb2
from shop.order.v1 import order_pb2
from shop.pricing.v1 import pricing_pb2
from shop.review.v1 import review_pb2
from shop_chassis.calls.fanout import FanOut
from shop_chassis.service import Service
from shop_gateway.facade.accounts import Accounts
from shop_gateway.facade.addresses import Addresses
from shop_gateway.facade.carts import Carts
from shop_gateway.facade.checkout import Checkout
from shop_gateway.facade.messages import Messages
from shop_gateway.facade.orders import Orders
from shop_gateway.facade.products import Products
from shop_gateway.facade.quotes import Quotes
from shop_gateway.facade.reviews import Reviews
from shop_gateway.facade.sessions import Sessions
from shop_gateway.facade.staff import Staff


class Shop:
    def __init__(self, service: Service) -> None:
        redis = service.redis()
        catalog = service.connect(catalog_pb2)
        pricing = service.connect(pricing_pb2)
        inventory = service.connect(inventory_pb2)
        account = service.connect(account_pb2)

        self.stopping = service.health.stopping  # event streams end when this is set
        self.fan_out = FanOut(service.control)
        self.products = Products(catalog, pricing, inventory, self.fan_out)
        self.quotes = Quotes(pricing)
        self.reviews = Reviews(service.connect(review_pb2), self.products)
        self.carts = Carts(redis)
        self.orders = Orders(service.connect(order_pb2))
        self.checkout = Checkout(self.carts, self.orders)
        self.sessions = Sessions(redis, service.secret("session_key"))
        self.accounts = Accounts(account, self.sessions, self.carts, self.orders, self.checkout)
        self.addresses = Addresses(account)
        self.messages = Messages(service.connect(notification_pb2))
        self.staff = Staff(catalog, pricing, inventory, self.products, self.fan_out)
