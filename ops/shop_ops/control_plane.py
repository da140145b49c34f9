"""Change what the running processes do, and wait until each of them has applied the change."""

from contextlib import suppress
from typing import Any

from shop_ops import policies
from shop_ops.errors import ShopError
from shop_ops.home import Home
from shop_ops.runtime import Runtime, waiting
from shop_ops.switches import RedisUnavailable, Switches

PROPAGATION_TIMEOUT = 5  # seconds for a change to reach every process


class ControlPlane:
    def __init__(self, home: Home, runtime: Runtime) -> None:
        self._home = home
        self._runtime = runtime

    def redis_url(self) -> str:
        password = self._runtime.secret("redis_password")
        return f"redis://:{password}@{self._runtime.address('redis', 6379)}"

    @property
    def switches(self) -> Switches:
        return Switches(self.redis_url(), None)

    def use_policy(self, document: policies.Document) -> None:
        self.switches.set_policy(document)
        self.configure_edge()
        self.require_applied()

    def change_policy(self, changes: dict[str, Any]) -> policies.Document:
        document = self.switches.change_policy(changes)
        self.configure_edge()
        self.require_applied()
        return document

    def configure_edge(self) -> None:
        """Give the edge the present gateways and the policy's timeouts."""
        with self._home.lock("route"):  # so that the last route written is of the last policy
            try:
                document = self.switches.policy()
            except RedisUnavailable:
                document = policies.default()
            serving = policies.load(document).serving
            self._runtime.route(serving.read_timeout, serving.write_timeout)

    def require_applied(self) -> None:
        if late := self.wait_until_applied():
            raise ShopError(
                f"The change is stored, but after {PROPAGATION_TIMEOUT} s it has not reached "
                f"{', '.join(late)}. See `shop logs {late[0]}`."
            )

    def wait_until_applied(self) -> list[str]:
        """Wait until every running process has read the registry and the switches again.

        Returns those that have not, when the time is up.
        """
        switches = self.switches
        running = {each.name for each in self._runtime.instances() if each.process == "running"}

        def late() -> list[str]:
            revision = switches.revision()
            return sorted(
                running & {r.instance for r in switches.registry() if r.revision != revision}
            )

        with suppress(RedisUnavailable):
            switches.touch()
            if not waiting.until(lambda: not late(), PROPAGATION_TIMEOUT):
                return late()
        return []
