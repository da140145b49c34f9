"""What a service's `wire` gets in place of a process of its own.

A module keeps its name, secrets, Postgres role and pool, so it still cannot read another's tables.
It shares the host's port, heartbeat and event loop, and starts and stops with it.
"""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from types import ModuleType

from shop_chassis import protocol
from shop_chassis.calls.rpc import RpcClient
from shop_chassis.control import Control
from shop_chassis.database import Database
from shop_chassis.faults import Faults
from shop_chassis.migrations import migrate
from shop_chassis.policy import Policy
from shop_chassis.service import Service
from shop_ops import topology
from shop_ops.monolith.facade import Facade


class Module(Service):
    def __init__(self, name: str, host: Service, modules: Mapping[str, Service]) -> None:
        self._host = host
        self._modules = modules
        super().__init__(name, host.settings)
        self.health, self.probes = host.health, host.probes
        self.control = _SharedControl(host, name)

    def secret(self, name: str) -> str:
        (held_as,) = topology.held_by_monolith(self.name, name)
        return self._host.secret(held_as)

    def _certificate_files(self) -> list[Path]:
        """For calls that leave the process, which go out under the module's own name."""
        names = topology.held_by_monolith(self.name, "certificate")
        return [self._host.secret_file(name) for name in names]

    def connect(self, contract: ModuleType) -> RpcClient:
        callee = protocol.owner_of(contract)
        if callee not in self.peers:
            self.peers[callee] = Facade(self.dependency(callee), self.certificate, self._modules)
        return super().connect(contract)

    def database(self, migrations: Path) -> Database:
        database = super().database(migrations)
        # The monolith is also the gateway, which stays ready without Postgres to serve its cache.
        self.loops = [loop for loop in self.loops if loop.name != "readiness"]
        self._host.on_start += [database.open, partial(migrate, database, self.migrations)]
        return database

    def join_host(self) -> None:
        """Have the host start and stop what was wired."""
        host = self._host
        for loop in self.loops:
            loop.name = f"{self.name} {loop.name}"
        host.loops += self.loops
        host.on_start += self.on_start
        host.self_tests += self.self_tests
        host.certificates += self.certificates
        host.on_stop += self.on_stop
        host.peers |= {f"{self.name} to {callee}": each for callee, each in self.peers.items()}


class _SharedControl(Control):
    """What the host's heartbeat has read, with faults that apply to one module alone."""

    def __init__(self, host: Service, module: str) -> None:
        self._source = host.control
        self.extend = host.control.extend  # type: ignore[method-assign]
        self.addresses = host.control.addresses
        self.faults = Faults(module, host.settings.instance)
        self.faults.active = host.control.faults.active

    @property
    def policy(self) -> Policy:  # type: ignore[override]
        return self._source.policy
