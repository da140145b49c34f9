"""Run the topology as processes under supervisor. `runtime/__init__.py` describes each method."""

import json
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from graphlib import TopologicalSorter
from pathlib import Path

import psutil

from shop_lab import policies, topology
from shop_lab.errors import ShopError
from shop_lab.home import Home, write_whole
from shop_lab.runtime import Instance, Progress, edge, waiting
from shop_lab.runtime.local import launch, logs, postgres, programs
from shop_lab.runtime.local.plans import Plan, Planner, ports_of
from shop_lab.runtime.local.supervisor import PORT, Supervisor, family
from shop_lab.runtime.ports import Claims
from shop_lab.topology import HTTP_PORT, Part

STORES = ("postgres", "redis", "mail")  # stopped last, so that the others can finish their work


class LocalRuntime:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._supervisor = Supervisor(home)
        self._claims = Claims(home)

    def up(self, names: set[str], port: int | None, progress: Progress) -> None:
        programs.install(progress)
        if not self._supervisor.is_running():
            self._supervisor.end_everything()
        parts = topology.parts()
        try:
            self._prepare(port)
            if not self._route_file().exists():
                serving = policies.load(policies.default()).serving
                self.route(serving.read_timeout, serving.write_timeout)
            order = TopologicalSorter({name: parts[name].depends_on for name in sorted(names)})
            for part in (parts[name] for name in order.static_order()):
                waiting.until_ready(self, self._names(*part.depends_on))
                progress(f"{'Running' if part.one_shot else 'Starting'} {part.name}")
                self._bring_up(part)
            waiting.until_ready(self, self._names(*names))
        finally:
            self._claims.release()

    def down(self) -> None:
        with suppress(ShopError):  # a supervisor that does not answer is ended all the same
            running = [each for each in self.instances() if each.pid]
            self._stop([each.name for each in running if each.part not in STORES])
            self._stop([each.name for each in running if each.part in STORES])
        self._supervisor.end_everything()

    def delete_data(self) -> None:
        for name in ("postgres", "redis", "mail", "edge", "secrets", "logs", "run"):
            if (self._home.path / name).exists():
                shutil.rmtree(self._home.path / name)

    def instances(self) -> list[Instance]:
        pids, ports = self._supervisor.pids(), self._home.state().ports
        found = []
        for name in self._names(*topology.parts()):
            port = ports.get(f"{name}:{HTTP_PORT}")
            probe_url = f"http://127.0.0.1:{port}" if port else None
            instance = Instance(name, "stopped", None, probe_url)
            if pid := pids.get(name):
                with suppress(psutil.NoSuchProcess):
                    frozen = psutil.Process(pid).status() == psutil.STATUS_STOPPED
                    instance = Instance(name, "frozen" if frozen else "running", pid, probe_url)
            found.append(instance)
        return found

    def is_ready(self, instance: Instance) -> bool:
        if instance.process != "running":
            return False
        match instance.part:
            case "postgres":
                return postgres.is_ready(self.address("postgres", 5432))
            case "redis":
                return self._redis_answers()
            case "mail":
                return waiting.answers(f"http://{self.address('mail', 8025)}/readyz")
            case "edge":
                return waiting.answers(f"http://{self.address('edge', 8080)}/live")
        return waiting.answers(f"{instance.probe_url}/ready")

    def start(self, name: str) -> None:
        self._claims.release(name)
        if not self._plan_file(name).exists():
            self._write_plan(name, self._plan(name))
        self._supervisor.start(name)

    def stop(self, name: str) -> None:
        self._stop([name])

    def kill(self, name: str) -> None:
        # Frozen first, it cannot act on the stop signal that tells supervisor to leave it dead.
        doomed = self._signal(name, signal.SIGSTOP)
        self._supervisor.stop(name)
        for process in doomed:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        waiting.until(lambda: not self._supervisor.pids().get(name), 15)

    def freeze(self, name: str) -> None:
        self._signal(name, signal.SIGSTOP)

    def replan(self, name: str) -> None:
        """Have its next start use the command and environment that the home's state now has."""
        self._write_plan(name, self._plan(name))

    def thaw(self, name: str) -> None:
        self._signal(name, signal.SIGCONT)

    def scale(self, part: str, replicas: int) -> None:
        before = self._names(part)
        self._stop(before[replicas:])
        with self._home.changing_state() as state:
            state.replicas[part] = replicas
        try:
            self._prepare(None, keep=self._names(*topology.parts().keys() - {part}) + before)
            for name in self._names(part)[len(before) :]:
                self._write_plan(name, self._plan(name))
                self.start(name)
        finally:
            self._claims.release()

    def build(self) -> None:
        """A new process reads the source as it is."""

    def route(self, read_timeout: float, write_timeout: float) -> None:
        ports = self._home.state().ports
        gateways = [f"127.0.0.1:{ports[f'{name}:{HTTP_PORT}']}" for name in self._names("gateway")]
        line, file = edge.route_line(read_timeout, write_timeout, gateways), self._route_file()
        if not file.exists() or file.read_text() != line:
            write_whole(file, line.encode())
            self._signal("edge-1", signal.SIGUSR1)

    def address(self, part: str, port: int) -> str:
        return f"127.0.0.1:{self._home.state().ports[f'{part}-1:{port}']}"

    def secret(self, name: str) -> str:
        return (self._home.path / "secrets/keys" / name).read_text()

    def logs(self, names: list[str], lines: int, follow: bool = False) -> Iterator[str]:
        return logs.tail([self._home.path / f"logs/{name}.log" for name in names], lines, follow)

    def _names(self, *parts: str) -> list[str]:
        replicas = self._home.state().replicas
        return [
            f"{part.name}-{number}"
            for part in (topology.parts()[name] for name in parts)
            if not part.one_shot
            for number in range(1, replicas.get(part.name, part.replicas) + 1)
        ]

    def _prepare(self, port: int | None, keep: list[str] | None = None) -> None:
        """Assign ports, but leave alone those of `keep`, and tell supervisor of every instance."""
        parts = topology.parts().values()
        wanted = [
            f"{n}:{p}" for part in parts for n in self._names(part.name) for p in ports_of(part)
        ]
        running = keep or [name for name, pid in self._supervisor.pids().items() if pid]
        running += ["supervisor"] if self._supervisor.is_running() else []
        self._claims.assign([*wanted, PORT], running, port)
        self._claims.release("supervisor")
        self._supervisor.run(self._names(*topology.parts()))

    def _bring_up(self, part: Part) -> None:
        if part.one_shot:
            return self._run_once(part.name, Planner(self._home).plan(part, part.name))
        if part.name == "postgres":
            password = self.secret("postgres_password")
            postgres.create(self._home.folder("postgres"), part, password, self._run_once)
        for name in self._names(part.name):
            plan, file = self._plan(name), self._plan_file(name)
            if not file.exists() or not plan.same_as(Plan(**json.loads(file.read_bytes()))):
                self.stop(name)
            self._write_plan(name, plan)
            self.thaw(name)
            self.start(name)
        return None

    def _run_once(self, name: str, plan: Plan) -> None:
        self._write_plan(name, plan)
        with (self._home.folder("logs") / f"{name}.log").open("w") as log:
            command = [sys.executable, "-I", "-S", launch.__file__, str(self._plan_file(name))]
            done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self._plan_file(name).with_suffix(".pid").unlink(missing_ok=True)
        if done.returncode:
            raise waiting.failure(self, name, "failed")

    def _stop(self, names: list[str]) -> None:
        for name in names:
            self._supervisor.stop(name)
            self.thaw(name)
        waiting.until(lambda: not any(map(self._supervisor.pids().get, names)), 15)

    def _signal(self, name: str, number: signal.Signals) -> list[psutil.Process]:
        signalled = []
        if pid := self._supervisor.pids().get(name):
            with suppress(psutil.NoSuchProcess):
                first = psutil.Process(pid)
                first.send_signal(number)  # once stopped, it starts no child behind our back
                signalled = family(first)
        for process in signalled[1:]:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)
        return signalled

    def _redis_answers(self) -> bool:
        host, port = self.address("redis", 6379).split(":")
        with suppress(OSError), socket.create_connection((host, int(port)), 0.5) as connection:
            connection.sendall(f"AUTH {self.secret('redis_password')}\r\nPING\r\n".encode())
            replies = connection.makefile("rb")
            return [replies.readline(), replies.readline()] == [b"+OK\r\n", b"+PONG\r\n"]
        return False

    def _plan(self, name: str) -> Plan:
        return Planner(self._home).plan(topology.parts()[name.rpartition("-")[0]], name)

    def _write_plan(self, name: str, plan: Plan) -> None:
        write_whole(self._plan_file(name), json.dumps(asdict(plan)).encode())

    def _plan_file(self, name: str) -> Path:
        return self._home.folder("run") / f"{name}.json"

    def _route_file(self) -> Path:
        return self._home.folder("edge") / "route.caddy"
