"""What both runtimes do alike: the order of a start and a stop, names, ports and readiness."""

from abc import abstractmethod
from graphlib import TopologicalSorter
from pathlib import Path

from shop_ops import disk, policies, topology
from shop_ops.errors import ShopError
from shop_ops.home import Home, write_atomically
from shop_ops.runtime import Instance, Progress, Runtime, edge, probes, waiting
from shop_ops.runtime.ports import PortAllocator
from shop_ops.topology import HTTP_PORT, Part

STORES = ("postgres", "redis", "mail")  # stopped last, so that the others can finish their work
JOBS = {
    "keys": "Checking keys and certificates",
    "init": "Checking the database roles",
    "seed": "Stocking the shelves",
}


class BaseRuntime(Runtime):
    def __init__(self, home: Home) -> None:
        self._home = home
        self._allocator = PortAllocator(home)

    @abstractmethod
    def _prepare(self, port: int | None, progress: Progress) -> None:
        """Fetch what is missing, and claim the ports."""

    @abstractmethod
    def _run_job(self, part: Part) -> None: ...

    @abstractmethod
    def _launch(self, parts: list[Part]) -> None:
        """Have every instance running as now configured. Leave alone those that already are."""

    @abstractmethod
    def _gateway_address(self, name: str) -> str:
        """As the edge reaches it."""

    @abstractmethod
    def _reload_edge(self) -> None: ...

    def up(self, names: set[str], port: int | None, progress: Progress) -> None:
        parts = topology.parts()
        order = TopologicalSorter({name: parts[name].depends_on for name in names})
        order.prepare()
        self._require_space()
        try:
            self._prepare(port, progress)
            running = {each.name for each in self.instances() if each.process == "running"}
            if "edge-1" not in running or not self._routes_to_gateways():
                serving = policies.load(policies.default()).serving
                self.route(serving.read_timeout, serving.write_timeout)
            while turn := order.get_ready():
                wave = [part for part in parts.values() if part.name in turn]
                waiting.until_ready(self, self._names(*(n for p in wave for n in p.depends_on)))
                if new := [part.name for part in wave if {*self._names(part.name)} - running]:
                    progress(f"Starting {', '.join(new)}")
                if lasting := [part for part in wave if not part.one_shot]:
                    self._launch(lasting)
                for job in (part for part in wave if part.one_shot):
                    progress(JOBS.get(job.name, f"Running {job.name}"))
                    self._run_job(job)
                order.done(*turn)
            waiting.until_ready(self, self._names(*names))
        finally:
            self._allocator.release()

    def is_ready(self, instance: Instance) -> bool:
        if instance.process != "running":
            return False
        match instance.part:
            case "postgres":
                return probes.postgres(self.address("postgres", 5432))
            case "redis":
                return probes.redis(self.address("redis", 6379), self.secret("redis_password"))
            case "mail":
                return waiting.answers(f"http://{self.address('mail', 8025)}/readyz")
            case "edge":
                return waiting.answers(f"http://{self.address('edge', 8080)}/live")
        return waiting.answers(f"{instance.probe_url}/ready")

    def owns_ports(self, instance: Instance) -> bool:
        return True  # Docker starts no container whose port it cannot bind

    def recover(self, name: str) -> list[str]:
        # On a full disk it is left to keep trying, so that it returns when the space does.
        self._require_space()
        self.stop(name)  # or it would go on burning a core
        return []

    def route(self, read_timeout: float, write_timeout: float) -> None:
        gateways = [self._gateway_address(name) for name in self._names("gateway")]
        text, file = edge.route(read_timeout, write_timeout, gateways), self._route_file()
        if not file.exists() or file.read_bytes() != text.encode():
            write_atomically(file, text.encode())
            self._reload_edge()

    def address(self, part: str, port: int) -> str:
        if number := self._home.state().ports.get(f"{part}-1:{port}"):
            return f"127.0.0.1:{number}"
        raise NotStarted(self._home)

    def secret(self, name: str) -> str:
        try:
            return (self._home.path / "secrets/keys" / name).read_text()
        except FileNotFoundError:
            raise NotStarted(self._home) from None

    def _require_space(self) -> None:
        if disk.shortage(self._home):
            raise ShopError("Nothing can be started while the disk is full.")

    def _routes_to_gateways(self) -> bool:
        file = self._route_file()
        route = file.read_text(errors="replace") if file.exists() else ""
        return all(self._gateway_address(name) in route for name in self._names("gateway"))

    def _stop_all(self) -> None:
        running = [each for each in self.instances() if each.pid]
        self.stop(*(each.name for each in running if each.part not in STORES))
        self.stop(*(each.name for each in running if each.part in STORES))

    def _names(self, *parts: str) -> list[str]:
        return topology.instance_names(self._home.state().replicas, *parts)

    def _probe_urls(self) -> dict[str, str | None]:
        """Of every instance, and None for those that are not ours."""
        ports = self._home.state().ports
        found = {name: ports.get(f"{name}:{HTTP_PORT}") for name in self._names(*topology.parts())}
        return {name: f"http://127.0.0.1:{port}" if port else None for name, port in found.items()}

    def _route_file(self) -> Path:
        return self._home.folder("edge") / "route.caddy"


class NotStarted(ShopError):
    def __init__(self, home: Home) -> None:
        super().__init__(f"The shop in {home.path} has not finished starting. Run `shop up`.")
