"""One running shop, and what the `shop` commands do to it, on either runtime."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from shop_chassis.faults import Fault
from shop_lab import connections, fault_sites, policies, topology
from shop_lab.agent import keeper
from shop_lab.errors import ShopError
from shop_lab.exclusion import exclusive
from shop_lab.home import Home, State
from shop_lab.monolith import layout
from shop_lab.rollout import Rollout
from shop_lab.runtime import Instance, Progress, Runtime, waiting
from shop_lab.runtime.base import STORES
from shop_lab.runtime.choice import choose_runtime, open_runtime
from shop_lab.switches import RedisAway, Switches

STAFF_EMAIL = "staff@bazarghar.example"
URLS = {
    "shop": ("edge", 8080),
    "lab": ("lab", 8000),
    "provider": ("provider", 8000),
    "mail": ("mail", 8025),
}
OBEY_WITHIN = 5  # seconds for a switch to reach every process
MOST_REPLICAS = 16  # of one part; they all share this one machine


class Stack:
    def __init__(self, home: Home | None = None) -> None:
        self.home = home or Home()
        if layout.is_monolith(self.home):
            topology.enable_monolith()

    @cached_property
    def runtime(self) -> Runtime:
        return open_runtime(self.home)

    @property
    def switches(self) -> Switches:
        return Switches(self.redis_url(), None)

    @contextmanager
    def exclusive(self, command: str) -> Iterator[None]:
        """For whatever starts or stops instances. A fault needs no turn, and may strike a roll."""
        with exclusive(self.home, command):
            if layout.is_monolith(self.home):  # the command before may have made it one
                topology.enable_monolith()
            yield

    def url(self, name: str) -> str:
        return f"http://{self.runtime.address(*URLS[name])}"

    def database_url(self, role: str = "audit") -> str:
        """For `audit`, which reads everything, for `postgres`, or for a service's own role."""
        secret = (
            f"{role}_password" if role in ("audit", "postgres") else f"{role}.database_password"
        )
        address = self.runtime.address("postgres", 5432)
        return f"postgresql://{role}:{self.runtime.secret(secret)}@{address}/shop"

    def redis_url(self) -> str:
        password, address = (
            self.runtime.secret("redis_password"),
            self.runtime.address("redis", 6379),
        )
        return f"redis://:{password}@{address}"

    def staff(self) -> dict[str, str]:
        return {"email": STAFF_EMAIL, "password": self.runtime.secret("staff_password")}

    def up(
        self,
        runtime: str | None = None,
        port: int | None = None,
        progress: Progress = lambda _: None,
        only: list[str] | None = None,
        monolith: bool | None = None,
    ) -> None:
        """`only` starts just some parts, with whatever they depend on.

        `monolith` chooses between one process and separate services. None keeps the last choice.
        """
        with self.exclusive("up"):
            if monolith is not None and monolith != layout.is_monolith(self.home):
                if self._is_up():
                    progress(f"Stopping the {'services' if monolith else 'monolith'}")
                self.down()
                layout.switch(self.home, monolith=monolith)
            chosen = choose_runtime(runtime, self.home, progress)
            with self.home.changing_state() as state:
                state.runtime = chosen
            layout.prepare(self.home)
            if self._is_up():
                self._undrain(self.runtime.instances())
                self._rollout().finish_stopping()
            names = topology.with_dependencies([*(only or topology.parts()), "redis"])
            self.runtime.up(names, port, progress)
            self._route()
            if "lab" in names:
                token = self.runtime.secret("agent_token")
                keeper.start(self.home, self.runtime.address(*URLS["lab"]), token)
            if not only:
                self._rollout().tidy_up()

    def down(self) -> None:
        if self.home.state().runtime:
            with self.exclusive("down"):
                keeper.stop(self.home)
                if self._is_up():  # or the next start would find itself broken
                    with suppress(RedisAway):
                        self.switches.clear_faults()
                    self._undrain(self.runtime.instances())
                self.runtime.down()
                self._rollout().forget()

    def reset(self) -> None:
        if self.home.state().runtime:
            with self.exclusive("reset"):
                self.down()
                self.runtime.delete_data()
                del self.runtime
                with self.home.changing_state() as state:
                    vars(state).update(vars(State()))

    def status(self) -> dict[str, Any]:
        instances = self.runtime.instances()
        with ThreadPoolExecutor(len(instances) or 1) as threads:
            ready = threads.map(self.runtime.is_ready, instances)
        return {
            "runtime": self.home.state().runtime,
            "urls": {name: self.url(name) for name in URLS},
            "staff": self.staff(),
            "instances": [
                {"name": i.name, "state": _state(i, ok), "pid": i.pid, "probe_url": i.probe_url}
                for i, ok in zip(instances, ready, strict=True)
            ],
        }

    def find(self, name: str) -> list[Instance]:
        """The instances of a part, or the one instance of that name."""
        instances = self.runtime.instances()
        if not any(each.pid for each in instances):
            raise ShopError("The shop is not running. Run `shop up`.")
        if found := [each for each in instances if name in (each.name, each.part)]:
            return found
        if name in layout.inside(self.home):
            if name == "gateway":
                return self.find(topology.MONOLITH)
            raise layout.no_process(name)
        parts = ", ".join(dict.fromkeys(each.part for each in instances))
        raise ShopError(f"There is no {name!r}. Name an instance such as order-1, or: {parts}.")

    def kill(self, name: str) -> None:
        for instance in self.find(name):
            self.runtime.kill(instance.name)

    def freeze(self, name: str) -> None:
        for instance in self.find(name):
            self.runtime.freeze(instance.name)

    def thaw(self, name: str) -> None:
        for instance in self.find(name):
            self.runtime.thaw(instance.name)

    def start(self, name: str) -> None:
        with self.exclusive(f"start {name}"):
            if self.find(name)[0].part not in STORES:  # tidying up needs those
                self._rollout().tidy_up()
            self._launch(instances := self.find(name))
        # Without the lock, since they may be waiting for what another `shop start` brings back.
        waiting.until_ready(self.runtime, [each.name for each in instances])
        self._await_obedience()

    def drain(self, name: str) -> None:
        """Take instances out of the rotation. They stay alive, and finish what they have."""
        instances = self.find(name)
        _require_scalable(instances[0].part, "drained")
        self.switches.set_drained([each.name for each in instances], True)
        self._require_obedience()

    def inject(self, fault: Fault) -> None:
        in_monolith = fault.target in layout.inside(self.home)
        part = fault.target if in_monolith else self.find(fault.target)[0].part
        if part == topology.MONOLITH:
            raise ShopError("Name one of the monolith's modules, such as gateway or pricing.")
        if part in topology.TAKE_NO_FAULTS:
            raise ShopError(f"{part} takes no injected faults. Kill or freeze it instead.")
        fault_sites.require_reachable(fault, part, self.home.state().commands.get(part, ()))
        target = fault.target if topology.parts()[part].is_python else part
        self.switches.add_fault(fault.model_copy(update={"target": target}))
        self._require_obedience()

    def use_policy(self, document: policies.Document) -> None:
        self.switches.set_policy(document)
        self._route()
        self._require_obedience()

    def change_policy(self, changes: dict[str, Any]) -> policies.Document:
        document = self.switches.change_policy(changes)
        self._route()
        self._require_obedience()
        return document

    def heal(self) -> None:
        with suppress(RedisAway):  # first, since a fault may be what keeps another command waiting
            self.switches.clear_faults()
        with self.exclusive("heal"):
            self._revive(self.find("postgres") + self.find("redis"))
            self.switches.clear_faults()
            self.switches.set_policy(policies.default())
            self._rollout().tidy_up()
            self._launch(instances := self.runtime.instances())
            self._until_ready(instances)
            self.use_policy(policies.default())

    def scale(self, name: str, replicas: int) -> None:
        with self.exclusive(f"scale {name} {replicas}"):
            part = self.find(name)[0].part
            _require_scalable(part, "scaled")
            self._rollout().tidy_up()
            if replicas > len(self.find(part)):
                connections.require_room(self.home.state(), part, replicas)
            if name != part or not 1 <= replicas <= MOST_REPLICAS:
                example = f"`shop scale {part} 2`"
                raise ShopError(
                    f"Give a service and 1 to {MOST_REPLICAS} replicas, as in {example}."
                )
            self._resize(part, replicas)

    def roll(self, name: str) -> None:
        with self.exclusive(f"roll {name}"):
            part = topology.parts()[self.find(name)[0].part]
            if part.has_schema:
                self._require_running("postgres")
            if part.scalable and part.name != "gateway":  # callers find it in the registry
                self._require_running("redis")
            self.runtime.build()
            self._rollout().tidy_up()
            self._rollout().roll(self.find(name))

    def extract(self, name: str, share: float) -> None:
        """Run a module as a service beside the monolith, and send it this share of the calls."""
        with self.exclusive(f"extract {name}"):
            layout.require_extractable(self.home, name)
            self.find(topology.MONOLITH)
            if share:
                if name in layout.inside(self.home):
                    connections.require_room(self.home.state(), name, 1)
                    self.runtime.scale(name, 1)
                self.start(name)
            self.change_policy({f"calls.any.{name}.extracted": share})

    def _resize(self, part: str, replicas: int) -> None:
        before = {each.name for each in self.find(part)}
        self.runtime.scale(part, replicas)
        added = [each for each in self.find(part) if each.name not in before]
        self._undrain(added)
        self._until_ready(added)
        if part in ("gateway", topology.MONOLITH):
            self._route()
        self._await_obedience()

    def _launch(self, instances: list[Instance]) -> None:
        for instance in instances:
            self.runtime.thaw(instance.name)
            self.runtime.start(instance.name)
        self._undrain(instances)

    def _revive(self, instances: list[Instance]) -> None:
        self._launch(instances)
        self._until_ready(instances)
        self._await_obedience()

    def _until_ready(self, instances: list[Instance]) -> None:
        """Fails at once where waiting is in vain, since the remedy would wait for this command."""
        if any(topology.parts()[each.part].has_schema for each in instances):
            self._require_running("postgres")
        waiting.until_ready(self.runtime, [each.name for each in instances])

    def _require_running(self, store: str) -> None:
        if (state := self.find(store)[0].process) != "running":
            raise ShopError(f"That needs {store}, which is {state}. Run `shop start {store}`.")

    def _rollout(self) -> Rollout:
        return Rollout(self.home, self.runtime, self._resize, self._revive)

    def _undrain(self, instances: list[Instance]) -> None:
        with suppress(RedisAway):
            if drained := self.switches.drained() & {each.name for each in instances}:
                self.switches.set_drained(sorted(drained), False)

    def _route(self) -> None:
        with self.home.lock("route"):  # so that the last route written is of the last policy
            try:
                document = self.switches.policy()
            except RedisAway:
                document = policies.default()
            serving = policies.load(document).serving
            self.runtime.route(serving.read_timeout, serving.write_timeout)

    def _require_obedience(self) -> None:
        if late := self._await_obedience():
            raise ShopError(
                f"The change is stored, but after {OBEY_WITHIN} s it has not reached "
                f"{', '.join(late)}. See `shop logs {late[0]}`."
            )

    def _await_obedience(self) -> list[str]:
        """Wait until every running process has read the registry and the switches afresh.

        Returns those that have not, when the time is up.
        """
        switches = self.switches
        running = {each.name for each in self.runtime.instances() if each.process == "running"}

        def late() -> list[str]:
            revision = switches.revision()
            return sorted(
                running & {r.instance for r in switches.registry() if r.revision != revision}
            )

        with suppress(RedisAway):
            switches.touch()
            if not waiting.until(lambda: not late(), OBEY_WITHIN):
                return late()
        return []

    def _is_up(self) -> bool:
        with suppress(ShopError):
            self.redis_url()  # unknown if the home was damaged while its containers ran on
            return any(each.part == "redis" and each.pid for each in self.runtime.instances())
        return False


def _state(instance: Instance, ready: bool) -> str:
    if instance.process == "running":
        return "ready" if ready else "unready"
    return instance.process


def _require_scalable(part: str, done: str) -> None:
    if not topology.parts()[part].scalable:
        raise ShopError(f"{part} has one fixed address, so it cannot be {done}.")
