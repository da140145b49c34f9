"""Kill, freeze, start, drain, scale and roll the instances of a running stack."""

from contextlib import suppress

from shop_ops import connections, policies, topology
from shop_ops.command_lock import exclusive
from shop_ops.control_plane import ControlPlane
from shop_ops.errors import ShopError
from shop_ops.home import Home
from shop_ops.monolith import layout
from shop_ops.rollout import Rollout
from shop_ops.runtime import Instance, Runtime, waiting
from shop_ops.runtime.base import STORES
from shop_ops.switches import RedisUnavailable

MAX_REPLICAS = 16  # of one part; they all share this one machine


class Instances:
    def __init__(self, home: Home, runtime: Runtime, control: ControlPlane) -> None:
        self._home = home
        self._runtime = runtime
        self._control = control
        self.rollout = Rollout(home, runtime, self._resize, self._revive)

    def find(self, name: str) -> list[Instance]:
        """The instances of a part, or the one instance of that name."""
        instances = self._runtime.instances()
        if not any(each.pid for each in instances):
            raise ShopError("The shop is not running. Run `shop up`.")
        if found := [each for each in instances if name in (each.name, each.part)]:
            return found
        if name in layout.inside(self._home):
            if name == "gateway":
                return self.find(topology.MONOLITH)
            raise ShopError(
                f"{name} is inside the monolith, and has no process of its own. "
                f"Name `{topology.MONOLITH}` instead, or try `shop fault {name} --error`."
            )
        parts = ", ".join(dict.fromkeys(each.part for each in instances))
        raise ShopError(f"There is no {name!r}. Name an instance such as order-1, or: {parts}.")

    def kill(self, name: str) -> None:
        for instance in self.find(name):
            self._runtime.kill(instance.name)

    def freeze(self, name: str) -> None:
        for instance in self.find(name):
            self._runtime.freeze(instance.name)

    def thaw(self, name: str) -> None:
        for instance in self.find(name):
            self._runtime.thaw(instance.name)

    def start(self, name: str) -> None:
        with exclusive(self._home, f"start {name}"):
            if self.find(name)[0].part not in STORES:  # cleaning up needs those
                self.rollout.clean_up()
            self._launch(instances := self.find(name))
        # Without the lock, since they may be waiting for what another `shop start` brings back.
        waiting.until_ready(self._runtime, [each.name for each in instances])
        self._control.wait_until_applied()

    def drain(self, name: str) -> None:
        """Take instances out of the rotation. They stay alive, and finish what they have."""
        instances = self.find(name)
        _require_scalable(instances[0].part, "drained")
        self._control.switches.set_drained([each.name for each in instances], True)
        self._control.require_applied()

    def scale(self, name: str, replicas: int) -> None:
        with exclusive(self._home, f"scale {name} {replicas}"):
            part = self.find(name)[0].part
            _require_scalable(part, "scaled")
            self.rollout.clean_up()
            if replicas > len(self.find(part)):
                connections.require_room(self._home.state(), part, replicas)
            if name != part or not 1 <= replicas <= MAX_REPLICAS:
                example = f"`shop scale {part} 2`"
                raise ShopError(
                    f"Give a service and 1 to {MAX_REPLICAS} replicas, as in {example}."
                )
            self._resize(part, replicas)

    def roll(self, name: str) -> None:
        with exclusive(self._home, f"roll {name}"):
            part = topology.parts()[self.find(name)[0].part]
            if part.has_schema:
                self._require_running("postgres")
            if part.scalable and part.name != "gateway":  # callers find it in the registry
                self._require_running("redis")
            self._runtime.build()
            self.rollout.clean_up()
            self.rollout.roll(self.find(name))

    def extract(self, name: str, share: float) -> None:
        """Run a module as a service beside the monolith, and send it this share of the calls."""
        with exclusive(self._home, f"extract {name}"):
            layout.require_extractable(self._home, name)
            self.find(topology.MONOLITH)
            if share:
                if name in layout.inside(self._home):
                    connections.require_room(self._home.state(), name, 1)
                    self._runtime.scale(name, 1)
                self.start(name)
            self._control.change_policy({f"calls.any.{name}.extracted": share})

    def heal(self) -> None:
        """Clear the faults, restore the default policy, and start and thaw everything."""
        switches = self._control.switches
        # First, since a fault may be what keeps another command waiting.
        with suppress(RedisUnavailable):
            switches.clear_faults()
        with exclusive(self._home, "heal"):
            self._revive(self.find("postgres") + self.find("redis"))
            switches.clear_faults()
            switches.set_policy(policies.default())
            self.rollout.clean_up()
            self._launch(instances := self._runtime.instances())
            self._until_ready(instances)
            self._control.use_policy(policies.default())

    def undrain(self, instances: list[Instance]) -> None:
        with suppress(RedisUnavailable):
            if drained := self._control.switches.drained() & {each.name for each in instances}:
                self._control.switches.set_drained(sorted(drained), False)

    def _resize(self, part: str, replicas: int) -> None:
        before = {each.name for each in self.find(part)}
        self._runtime.scale(part, replicas)
        added = [each for each in self.find(part) if each.name not in before]
        self.undrain(added)
        self._until_ready(added)
        if part in ("gateway", topology.MONOLITH):
            self._control.configure_edge()
        self._control.wait_until_applied()

    def _launch(self, instances: list[Instance]) -> None:
        for instance in instances:
            self._runtime.thaw(instance.name)
            self._runtime.start(instance.name)
        self.undrain(instances)

    def _revive(self, instances: list[Instance]) -> None:
        self._launch(instances)
        self._until_ready(instances)
        self._control.wait_until_applied()

    def _until_ready(self, instances: list[Instance]) -> None:
        """Fails at once where waiting is in vain, since the remedy would wait for this command."""
        if any(topology.parts()[each.part].has_schema for each in instances):
            self._require_running("postgres")
        waiting.until_ready(self._runtime, [each.name for each in instances])

    def _require_running(self, store: str) -> None:
        if (state := self.find(store)[0].process) != "running":
            raise ShopError(f"That needs {store}, which is {state}. Run `shop start {store}`.")


def _require_scalable(part: str, done: str) -> None:
    if not topology.parts()[part].scalable:
        raise ShopError(f"{part} has one fixed address, so it cannot be {done}.")
