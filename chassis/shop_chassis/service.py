"""What a service's `__main__` wires itself up with.

    def wire(service: Service) -> None:
        database = service.database(Path(__file__).parent / "migrations")
        service.serve(library_pb2, LibraryRpc(database), allow={"desk": ["Lend"]})

    if __name__ == "__main__":
        run("library", wire)

Nothing here touches the network. `lifecycle.py` starts and stops what was wired.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from types import ModuleType

from redis.asyncio import Redis
from starlette.types import ASGIApp

from shop_chassis import changes, events, idempotency, protocol
from shop_chassis.admission import Admission
from shop_chassis.calls.dependency import Dependency
from shop_chassis.calls.redis import Commands, pipelined
from shop_chassis.calls.rpc import Instances, RpcClient
from shop_chassis.certificate import Certificate
from shop_chassis.changes.log import ChangeLog
from shop_chassis.control import HEARTBEAT, Control, Registration
from shop_chassis.database import Database
from shop_chassis.events.consumer import Consumer
from shop_chassis.events.inbox import Handlers, Inbox
from shop_chassis.events.outbox import Outbox
from shop_chassis.events.relay import Relay
from shop_chassis.health import Health
from shop_chassis.http_server import Probes
from shop_chassis.loops import Loop, RunOnce
from shop_chassis.redis_client import open_redis
from shop_chassis.rpc_server import Allowed, RpcServer
from shop_chassis.self_test import self_test
from shop_chassis.settings import ConfigurationError, Settings

Hook = Callable[[], Awaitable[None]]

OWN_MIGRATIONS = [Path(each.__path__[0]) / "migrations" for each in (events, changes, idempotency)]
EVENT_LINGER = 0.05  # seconds to wait, so that events are published and consumed in batches


class Service:
    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self.settings = settings
        self.health = Health()
        self.probes = Probes(lambda: self.health.live, self.is_ready)
        host = settings.advertised_host()
        me = Registration(
            name,
            settings.instance,
            rpc_address=f"{host}:{settings.rpc_port}",
            probe_url=f"http://{host}:{settings.http_port}",
        )
        self.control = Control(self._redis(1), me, settings, self.is_ready)
        self.rpc: RpcServer | None = None
        self.db: Database | None = None
        self.migrations: list[Path] = []
        self.heartbeat = Loop("control", self._send_heartbeat, every=HEARTBEAT)
        self.loops: list[Loop] = []
        self.on_start: list[Hook] = []  # after the migrations; retried through an outage
        self.self_tests: list[Hook] = []  # after those, since a handler may need what they set up
        self.on_stop: list[Hook] = []  # after the last request and the last round of each loop
        self.peers: dict[str, Instances] = {}
        self.certificates: list[Certificate] = []  # one for each service in this process

    def is_ready(self) -> bool:
        certified = all(each.valid for each in self.certificates)
        return self.health.ready and certified and not self.control.drained

    def secret(self, name: str) -> str:
        try:
            return self.secret_file(name).read_text().strip()
        except FileNotFoundError as error:
            file = Path(error.filename).absolute()
            raise ConfigurationError(f"The secret {name} is missing: write it to {file}.") from None

    def secret_file(self, name: str) -> Path:
        return self.settings.secrets / self.name / name

    @cached_property
    def certificate(self) -> Certificate:
        self.certificates.append(Certificate(self.name, *self._certificate_files()))
        return self.certificates[-1]

    def refresh_certificates(self) -> None:
        for each in self.certificates:
            each.refresh()

    def serve(self, contract: ModuleType, handlers: object, *, allow: Allowed) -> None:
        """Serve a contract. `allow` lists who may call what; everything else is denied."""
        self.rpc = self.rpc or RpcServer(self.name, self.control, self.is_ready)
        self.rpc.add(contract, handlers, allow)
        self.self_tests.append(partial(self_test, contract, handlers))

    def serve_http(self, app: ASGIApp) -> None:
        """Serve an ASGI application beside the probes, with load shedding, deadlines and traces."""
        self.probes.app = Admission(app, self.name, self.control)

    def dependency(self, callee: str) -> Dependency:
        return Dependency(self.name, callee, self.control)

    def connect(self, contract: ModuleType) -> RpcClient:
        callee = protocol.owner_of(contract)
        if callee not in self.peers:
            address = self.settings.first_address(callee)
            self.peers[callee] = Instances(self.dependency(callee), address, self.certificate)
        return RpcClient(contract, self.peers[callee])

    def redis(self) -> Commands:
        return pipelined(self.dependency("redis"), self._redis(300))  # the policy sets the timeout

    def database(self, migrations: Path) -> Database:
        """The service's own schema. Postgres becomes its one mandatory dependency."""
        url, password = self._login("database", self.settings.database_url)
        database = Database(self.name, url, password, self.settings.pool_size, self.control.faults)
        self.db = database
        self.migrations = [*OWN_MIGRATIONS, migrations]
        self.loop("readiness", lambda: self.health.check(database.ping), every=1)
        return database

    def outbox(self, database: Database) -> Outbox:
        relay = Relay(self.name, database, self._redis(2), self.control.faults)
        publishing = self.loop("relay", relay.publish, every=1, linger=EVENT_LINGER)
        self.loop("relay maintenance", relay.maintain, every=2)
        return Outbox(database, publishing.wake)

    def change_log(self, database: Database) -> ChangeLog:
        change_log = ChangeLog(database)
        self.loop("change log maintenance", change_log.prune, every=10)
        # New code may give other answers from the same rows, so a deploy invalidates everything.
        self.on_start.append(change_log.invalidate_all)
        self.on_stop.append(change_log.invalidate_all)
        return change_log

    def consume(
        self,
        producer: str,
        database: Database,
        handlers: Handlers,
        on_commit: Callable[[], None] | None = None,
    ) -> None:
        consumer = Consumer(
            producer,
            self.name,
            self.settings.instance,
            self._redis(3),
            Inbox(producer, database, handlers),
            self.control.faults,
            on_commit,
        )
        self.loop(f"{producer} events", consumer.consume, every=0, linger=2 * EVENT_LINGER)
        self.loop(f"{producer} events maintenance", consumer.maintain, every=2)

    def loop(self, name: str, run_once: RunOnce, *, every: float, linger: float = 0) -> Loop:
        """Add a background loop. If it dies, /live fails and the process exits to be restarted."""
        self.loops.append(Loop(name, run_once, every=every, linger=linger))
        return self.loops[-1]

    def _certificate_files(self) -> list[Path]:
        return [self.secret_file(name) for name in protocol.IDENTITY_FILES]

    def _redis(self, timeout: float) -> Redis:
        return open_redis(*self._login("redis", self.settings.redis_url), timeout=timeout)

    def _login(self, store: str, url: str) -> tuple[str, str | None]:
        """A URL that names no user gets the secret `STORE_password`, if there is one."""
        if not url:
            raise ConfigurationError(f"SHOP_{store.upper()}_URL is not set.")
        with suppress(ConfigurationError):
            return url, None if "@" in url else self.secret(f"{store}_password")
        return url, None

    async def _send_heartbeat(self) -> None:
        self.refresh_certificates()
        try:
            await self.control.run_once()
        finally:
            for instances in self.peers.values():
                await instances.run_once()
