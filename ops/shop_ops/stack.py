"""One shop, on either runtime: its addresses and logins, and how it starts and stops."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from typing import Any

from shop_ops import topology
from shop_ops.agent import launcher
from shop_ops.bootstrap import STAFF_EMAIL
from shop_ops.command_lock import exclusive
from shop_ops.control_plane import ControlPlane
from shop_ops.errors import ShopError
from shop_ops.home import Home, State
from shop_ops.instances import Instances
from shop_ops.monolith import layout
from shop_ops.runtime import Instance, Progress, Runtime
from shop_ops.runtime.choice import choose_runtime, open_runtime
from shop_ops.switches import RedisUnavailable

URLS = {
    "shop": ("edge", 8080),
    "lab": ("lab", 8000),
    "provider": ("provider", 8000),
    "mail": ("mail", 8025),
}


class Stack:
    def __init__(self, home: Home | None = None) -> None:
        self.home = home or Home()
        if layout.is_monolith(self.home):
            topology.enable_monolith()

    @cached_property
    def runtime(self) -> Runtime:
        return open_runtime(self.home)

    @property
    def control(self) -> ControlPlane:
        return ControlPlane(self.home, self.runtime)

    @property
    def instances(self) -> Instances:
        return Instances(self.home, self.runtime, self.control)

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
        return self.control.redis_url()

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
        with exclusive(self.home, "up"):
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
                self.instances.undrain(self.runtime.instances())
                self.instances.rollout.finish_stopping()
            names = topology.with_dependencies([*(only or topology.parts()), "redis"])
            self.runtime.up(names, port, progress)
            self.control.configure_edge()
            if "lab" in names:
                token = self.runtime.secret("agent_token")
                launcher.start(self.home, self.runtime.address(*URLS["lab"]), token)
            if not only:
                self.instances.rollout.clean_up()

    def down(self) -> None:
        if self.home.state().runtime:
            with exclusive(self.home, "down"):
                launcher.stop(self.home)
                if self._is_up():  # or the next start would find itself broken
                    with suppress(RedisUnavailable):
                        self.control.switches.clear_faults()
                    self.instances.undrain(self.runtime.instances())
                self.runtime.down()
                self.instances.rollout.forget()

    def reset(self) -> None:
        if self.home.state().runtime:
            with exclusive(self.home, "reset"):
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

    def _is_up(self) -> bool:
        with suppress(ShopError):
            self.redis_url()  # unknown if the home was damaged while its containers ran on
            return any(each.part == "redis" and each.pid for each in self.runtime.instances())
        return False


def _state(instance: Instance, ready: bool) -> str:
    if instance.process == "running":
        return "ready" if ready else "unready"
    return instance.process
