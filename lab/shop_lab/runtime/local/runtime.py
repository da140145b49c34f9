"""Run the topology as processes under supervisor. `runtime/__init__.py` describes each method."""

import json
import shutil
import signal
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import psutil

from shop_lab import topology
from shop_lab.errors import ShopError
from shop_lab.home import Home, write_whole
from shop_lab.runtime import Instance, Progress, waiting
from shop_lab.runtime.base import BaseRuntime
from shop_lab.runtime.local import logs, postgres, programs
from shop_lab.runtime.local.plans import Plan, Planner, ports_of
from shop_lab.runtime.local.supervisor import LAUNCH, PORT, Supervisor, family
from shop_lab.topology import HTTP_PORT, Part


class LocalRuntime(BaseRuntime):
    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self._supervisor = Supervisor(home)

    def down(self) -> None:
        with suppress(ShopError):  # a supervisor that does not answer is ended all the same
            self._stop_all()
        self._supervisor.end_everything()

    def delete_data(self) -> None:
        for name in ("postgres", "redis", "mail", "edge", "secrets", "logs", "run"):
            if (self._home.path / name).exists():
                shutil.rmtree(self._home.path / name)

    def instances(self) -> list[Instance]:
        pids = self._supervisor.pids()
        return [_instance(name, pids.get(name), url) for name, url in self._probe_urls().items()]

    def start(self, name: str) -> None:
        self._claims.release(name)
        if not self._plan_file(name).exists():
            self._write_plan(name, self._plan(name))
        self._supervisor.start(name)

    def stop(self, *names: str) -> None:
        for name in names:
            self._supervisor.stop(name)
            self.thaw(name)
        waiting.until(lambda: not any(map(self._supervisor.pids().get, names)), 15)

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

    def thaw(self, name: str) -> None:
        self._signal(name, signal.SIGCONT)

    def replan(self, name: str) -> None:
        """Have its next start use the command and environment that the home's state now has."""
        self._write_plan(name, self._plan(name))

    def scale(self, part: str, replicas: int) -> None:
        before = self._names(part)
        self.stop(*before[replicas:])
        with self._home.changing_state() as state:
            state.replicas[part] = replicas
        try:
            self._configure(None, keep=self._names(*topology.parts().keys() - {part}) + before)
            for name in self._names(part)[len(before) :]:
                self._write_plan(name, self._plan(name))
                self.start(name)
        finally:
            self._claims.release()

    def build(self) -> None:
        """A new process reads the source as it is."""

    def postgres_program(self, name: str) -> list[str]:
        host, port = self.address("postgres", 5432).split(":")
        return [programs.program(name), "--host", host, "--port", port]

    def logs(self, names: list[str], lines: int, follow: bool = False) -> Iterator[str]:
        return logs.tail([self._home.path / f"logs/{name}.log" for name in names], lines, follow)

    def _prepare(self, port: int | None, progress: Progress) -> None:
        programs.install(progress)
        if not self._supervisor.answers():
            self._supervisor.end_everything()
        self._configure(port)

    def _configure(self, port: int | None, keep: list[str] | None = None) -> None:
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

    def _run_job(self, part: Part) -> None:
        self._run_once(part.name, Planner(self._home).plan(part, part.name))

    def _launch(self, parts: list[Part]) -> None:
        for part in parts:
            if part.name == "postgres":
                password = self.secret("postgres_password")
                self._supervisor.end("initdb")
                postgres.create(self._home.folder("postgres"), part, password, self._run_once)
                postgres.unlock(self._home.folder("postgres"))
        plans = {name: self._plan(name) for name in self._names(*(part.name for part in parts))}
        self.stop(*(name for name, plan in plans.items() if not self._runs_as(name, plan)))
        for name, plan in plans.items():
            self._write_plan(name, plan)
            self.thaw(name)
            self.start(name)

    def _runs_as(self, name: str, plan: Plan) -> bool:
        file = self._plan_file(name)
        return file.exists() and plan.same_as(Plan(**json.loads(file.read_bytes())))

    def _run_once(self, name: str, plan: Plan) -> None:
        self._supervisor.end(name)  # it may have outlived a `shop up` that was killed
        self._write_plan(name, plan)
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
                first.send_signal(number)  # once stopped, it starts no child behind our back
                signalled = family(first)
        for process in signalled[1:]:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)
        return signalled

    def _gateway_address(self, name: str) -> str:
        return f"127.0.0.1:{self._home.state().ports[f'{name}:{HTTP_PORT}']}"

    def _reload_edge(self) -> None:
        self._signal("edge-1", signal.SIGUSR1)

    def _plan(self, name: str) -> Plan:
        return Planner(self._home).plan(topology.parts()[name.rpartition("-")[0]], name)

    def _write_plan(self, name: str, plan: Plan) -> None:
        write_whole(self._plan_file(name), json.dumps(asdict(plan)).encode())

    def _plan_file(self, name: str) -> Path:
        return self._home.folder("run") / f"{name}.json"


def _instance(name: str, pid: int | None, probe_url: str | None) -> Instance:
    if pid:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            frozen, started = process.status() == psutil.STATUS_STOPPED, process.create_time()
            return Instance(name, "frozen" if frozen else "running", pid, probe_url, started)
    return Instance(name, "stopped", None, probe_url)
