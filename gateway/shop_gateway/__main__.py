from shop_chassis.admission import Admission
from shop_chassis.lifecycle import run
from shop_chassis.service import Service
from shop_gateway.app import application, lane_of, refuse
from shop_gateway.facade.shop import Shop


def wire(service: Service, facade: type[Shop] = Shop) -> None:
    app = application(facade(service))
    service.probes.app = Admission(
        app, service.name, service.control, caller="edge", lane_of=lane_of, refuse=refuse
    )


if __name__ == "__main__":
    run("gateway", wire)
