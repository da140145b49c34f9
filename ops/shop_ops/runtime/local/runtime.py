"""Run the topology as processes under supervisor. `runtime/__init__.py` describes each method."""

import re
import signal
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from shop_ops import topology
from shop_ops.errors import ShopError
from shop_ops.home import Home, write_atomically
from shop_ops.runtime import Instance, Progress, waiting
from shop_ops.runtime.base import BaseRuntime
from shop_ops.runtime.local import logs, postgres, processes, programs
from shop_ops.runtime.local.plans import Plan, Planner, require_runnable
from shop_ops.runtime.local.supervisor import LAUNCH, PORT, PortTaken, Supervisor
from shop_ops.runtime.ports import ATTEMPTS
from shop_ops.topology import HTTP_PORT, Part


class LocalRuntime(BaseRuntime):
    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self._supervisor = Supervisor(home)

    def down(self) -> None:
        with suppress(ShopError):  # a supervisor that does not answer is ended all the same
            self._stop_all()
        processes.end_all(self._home)

    def delete_data(self) -> None:
        self._home.delete("postgres", "redis", "mail", "edge", "secrets", "logs", "run")

    def instances(self) -> list[Instance]:
        pids = self._supervisor.pids()
        return [_instance(name, pids.get(name), url) for name, url in self._probe_urls().items()]

    def owns_ports(self, instance: Instance) -> bool:
        part, ports = topology.parts()[instance.part], self._home.state().ports
        inside = [HTTP_PORT] if part.is_python else part.ports  # not all serve RPCs
        wanted = [ports[f"{instance.name}:{port}"] for port in inside]
        return bool(instance.pid and processes.listens_on(instance.pid, wanted))

    def recover(self, name: str) -> list[str]:
        super().recover(name)
        lost = self._allocator.replace_taken(name)
        if not lost:
            return []
        old_address = re.compile(rf"127\.0\.0\.1:({'|'.join(map(str, lost))})\b")
        running, restarted = self._supervisor.pids(), [name]
        for other in self._names(*topology.parts()):
            before = Plan.read(self._plan_file(other))
            if other == name or old_address.search(repr(before)):
                self.replan(other)
                if running.get(other) and not self._plan(other).same_as(before):
                    restarted.append(other)
        self.stop(*restarted)
        self._reroute(name, old_address)
        for each in restarted:
            self.start(each)
        return restarted

    def address(self, part: str, port: int) -> str:
        if not self._supervisor.is_running():  # in a copy, the ports are still the original's
            self._require_unmoved()
        return super().address(part, port)

    def start(self, name: str) -> None:
        self._require_unmoved()
        self._allocator.release(name)
        if not Plan.read(self._plan_file(name)):
            self.replan(name)
        if name == "postgres-1" and not self._supervisor.pids().get(name):
            postgres.unlock(self._home)
        self._supervisor.start(name)

    def stop(self, *names: str) -> None:
        for name in names:
            self._supervisor.stop(name)
            self.thaw(name)
        waiting.until(lambda: not any(map(self._supervisor.pids().get, names)), 15)

    def kill(self, name: str) -> None:
        # Frozen first, it cannot act on the stop signal that tells supervisor to leave it dead.
        victims = self._signal(name, signal.SIGSTOP)
        self._supervisor.stop(name)
        processes.send(signal.SIGKILL, *victims)
        waiting.until(lambda: not self._supervisor.pids().get(name), 15)

    def freeze(self, name: str) -> None:
        self._signal(name, signal.SIGSTOP)

    def thaw(self, name: str) -> None:
        self._signal(name, signal.SIGCONT)

    def replan(self, name: str) -> None:
        """Have its next start use the command and environment that the home's state now has."""
        self._plan(name).write(self._plan_file(name))

    def scale(self, part: str, replicas: int) -> None:
        self._require_unmoved()
        before = self._names(part)
        self.stop(*before[replicas:])
        with self._home.changing_state() as state:
            state.replicas[part] = replicas
        try:
            self._configure(None, keep=self._names(*topology.parts().keys() - {part}) + before)
            for name in self._names(part)[len(before) :]:
                self.replan(name)
                self.start(name)
        finally:
            self._allocator.release()

    def build(self) -> None:
        """A new process reads the source as it is, if it can be started at all."""
        self._require_unmoved()
        self._require_space()

    def postgres_program(self, name: str) -> list[str]:
        host, port = self.address("postgres", 5432).split(":")
        return [programs.program(name), "--host", host, "--port", port]

    def logs(self, names: list[str], lines: int, follow: bool = False) -> Iterator[str]:
        return logs.tail([self._home.path / f"logs/{name}.log" for name in names], lines, follow)

    def _prepare(self, port: int | None, progress: Progress) -> None:
        for part in topology.parts().values():
            require_runnable(part)
        programs.install(progress)
        if not (self._supervisor.answers() and self._supervisor.is_current()):
            self.down()
        if self._supervisor.moved_from():  # each plan names the original's folders
            for file in self._home.path.glob("run/*-*.json"):
                file.unlink()
        self._configure(port)

    def _configure(self, port: int | None, keep: list[str] | None = None) -> None:
        """Assign ports, but leave alone those of `keep`, and tell supervisor of every instance."""
        parts = topology.parts().values()
        wanted = [f"{n}:{p}" for part in parts for n in self._names(part.name) for p in part.ports]
        running = keep or [name for name, pid in self._supervisor.pids().items() if pid]
        running += ["supervisor"] if self._supervisor.is_running() else []
        # A copy keeps off the original's ports, since each would accept the other's passwords.
        original = self._supervisor.moved_from()
        avoid = [*Home(original).state().ports.values()] if original else []
        self._allocator.assign([*wanted, PORT], running, port, avoid)
        self._allocator.release("supervisor")
        for attempts_left in reversed(range(ATTEMPTS)):
            try:
                return self._supervisor.run(self._names(*topology.parts()))
            except PortTaken:
                if not attempts_left:
                    raise
                processes.end(self._home, "supervisor")
                self._allocator.replace_taken("supervisor")

    def _require_unmoved(self) -> None:
        if before := self._supervisor.moved_from():
            raise ShopError(f"This shop was moved or copied from {before}. Run `shop up` first.")
        if not self._supervisor.can_launch():
            raise ShopError("The checkout was moved after this shop started. Run `shop up` first.")

    def _run_job(self, part: Part) -> None:
        self._run_once(part.name, Planner(self._home).plan(part, part.name))

    def _launch(self, parts: list[Part]) -> None:
        for part in parts:
            if part.name == "postgres":
                password = self.secret("postgres_password")
                processes.end(self._home, "initdb")
                postgres.create(self._home.folder("postgres"), part, password, self._run_once)
        plans = {name: self._plan(name) for name in self._names(*(part.name for part in parts))}
        self.stop(*(n for n in plans if not plans[n].same_as(Plan.read(self._plan_file(n)))))
        for name, plan in plans.items():
            plan.write(self._plan_file(name))
            self.thaw(name)
            self.start(name)

    def _run_once(self, name: str, plan: Plan) -> None:
        processes.end(self._home, name)  # it may have outlived a `shop up` that was killed
        plan.write(self._plan_file(name))
        with (self._home.folder("logs") / f"{name}.log").open("w") as log:
            command = [*LAUNCH, str(self._plan_file(name))]
            done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self._plan_file(name).with_suffix(".pid").unlink(missing_ok=True)
        if done.returncode:
            raise waiting.failure(self, name, "failed")

    def _signal(self, name: str, number: signal.Signals) -> list[psutil.Process]:
        signalled = []
        if pid := self._supervisor.pids().get(name):
            with suppress(psutil.NoSuchProcess):
                first = psutil.Process(pid)
                first.send_signal(number)  # once stopped, it starts no child that we would miss
                signalled = processes.family(first)
        processes.send(number, *signalled[1:])
        return signalled

    def _gateway_address(self, name: str) -> str:
        return f"127.0.0.1:{self._home.state().ports[f'{name}:{HTTP_PORT}']}"

    def _reroute(self, name: str, old_address: re.Pattern[str]) -> None:
        """If the edge knew the instance by that address, give it the new one."""
        route = self._route_file().read_text()
        if old_address.search(route):
            route = old_address.sub(self._gateway_address(name), route)
            write_atomically(self._route_file(), route.encode())
            self._reload_edge()

    def _reload_edge(self) -> None:
        self._signal("edge-1", signal.SIGUSR1)

    def _plan(self, name: str) -> Plan:
        return Planner(self._home).plan(topology.parts()[name.rpartition("-")[0]], name)

    def _plan_file(self, name: str) -> Path:
        return self._home.folder("run") / f"{name}.json"


def _instance(name: str, pid: int | None, probe_url: str | None) -> Instance:
    if pid:
        with suppress(psutil.NoSuchProcess):
            frozen = psutil.Process(pid).status() == psutil.STATUS_STOPPED
            return Instance(name, "frozen" if frozen else "running", pid, probe_url)
    return Instance(name, "stopped", None, probe_url)
