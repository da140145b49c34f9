"""Ports on 127.0.0.1. A stack keeps the ones it had, unless something else has taken them."""

import random
import socket
from collections.abc import Collection

from shop_ops.errors import ShopError
from shop_ops.home import Home

SHOP = "edge-1:8080"
USUAL = {SHOP: 8080, "lab-1:8000": 8081, "provider-1:8000": 8090, "mail-1:8025": 8025}
SPARE = range(20_000, 32_000)  # below those that the system hands to outgoing connections
ATTEMPTS = 5  # at binding: a port that was free when chosen may be taken a moment later


def free_port() -> int:
    """For a process that belongs to no stack."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class PortAllocator:
    """Holds each port that it assigns, so that a stack starting alongside cannot pick it too."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._held: dict[str, socket.socket] = {}
        self._asked: int | None = None  # by --port

    def assign(
        self,
        wanted: list[str],
        running: Collection[str],
        shop: int | None = None,
        avoid: Collection[int] = (),
    ) -> None:
        """`wanted` is like ["order-1:8000"]. A running instance holds its ports itself."""
        with self._home.changing_state() as state:
            ports = state.ports
            self._asked = self._asked if shop is None else shop
            if shop and not (ports.get(SHOP) == shop and "edge-1" in running):
                if not self._hold(SHOP, shop):
                    raise ShopError(f"Port {shop} is taken. Choose another, or leave out --port.")
                ports[SHOP] = shop
            for key in sorted(wanted, key=lambda key: key != SHOP):
                if key in self._held or (key in ports and key.partition(":")[0] in running):
                    continue
                # The stack that has the usual shop port gets the other usual ones too.
                first = shop is None if key == SHOP else ports.get(SHOP) == USUAL[SHOP]
                others = {port for other, port in ports.items() if other != key} | {*avoid}
                choices = [ports.get(key), first and USUAL.get(key), *random.sample(SPARE, 50)]
                ports[key] = next(
                    port
                    for port in choices
                    if port and port not in others and self._hold(key, port)
                )

    def replace_taken(self, instance: str) -> list[int]:
        """Give a stopped instance new ports for any that others have bound. Returns those."""
        self.release(instance)
        before = {k: v for k, v in self._home.state().ports.items() if k.startswith(f"{instance}:")}
        self.assign(list(before), running=(), shop=self._asked if SHOP in before else None)
        self.release(instance)
        after = self._home.state().ports
        return [port for key, port in before.items() if after[key] != port]

    def release(self, instance: str | None = None) -> None:
        for key in list(self._held):
            if instance in (None, key.partition(":")[0]):
                self._held.pop(key).close()

    def _hold(self, key: str, port: int) -> bool:
        try:
            self._held[key] = socket.create_server(("127.0.0.1", port))
        except OSError:
            return False
        return True
