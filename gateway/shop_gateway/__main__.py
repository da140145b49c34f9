import os

from shop_chassis.admission import Admission
from shop_chassis.lifecycle import run
from shop_chassis.service import Service
from shop_gateway.app import Application, lane_of
from shop_gateway.facade.shop import Shop
from shop_gateway.fields import BODY_BYTES
from shop_gateway.pages.cookies import Cookies


def wire(service: Service) -> None:
    cookies = Cookies(os.environ["SHOP_PUBLIC_URL"], service.secret("session_key"))
    app = Application(Shop(service), cookies)
    service.probes.app = Admission(
        app,
        service.name,
        service.control,
        caller="edge",
        lane_of=lane_of,
        refuse=app.refuse,
        max_body_bytes=BODY_BYTES,
    )


if __name__ == "__main__":
    run("gateway", wire)
