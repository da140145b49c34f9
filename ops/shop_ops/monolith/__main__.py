from importlib import import_module

from shop_chassis.lifecycle import run
from shop_chassis.service import Service
from shop_ops import topology
from shop_ops.monolith.module import Module


def wire(host: Service) -> None:
    modules: dict[str, Service] = {}
    for part in topology.modules():
        modules[part.name] = module = Module(part.name, host, modules)
        import_module(f"{part.command[-1]}.__main__").wire(module)
        module.join_host()


if __name__ == "__main__":
    run(topology.MONOLITH, wire)
