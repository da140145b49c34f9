"""One supervisord for each stack. It restarts what crashes, and keeps the logs."""

import secrets
import subprocess
import sys
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from typing import Any
from xmlrpc.client import Error, Fault, ServerProxy

import psutil

from shop_ops.errors import ShopError
from shop_ops.home import Home, write_atomically
from shop_ops.runtime import waiting
from shop_ops.runtime.local import launch, processes
from shop_ops.runtime.local.plans import LOCALE, Plan

PORT = "supervisor:9001"
LAUNCH = (sys.executable, "-I", "-S", launch.__file__)  # then a plan file
START_TIMEOUT = 30  # seconds
_DAEMON = str(Path(__file__).with_name("supervisord.py"))
_PORT_TAKEN = "Another program is already listening"

# Paths come in through the environment, since this format cannot quote every character.
# Its own pid file is not the one that `launch` holds, for writing to that would drop the lock.
_MAIN = """\
[supervisord]
logfile = %(ENV_HOME_FOLDER)s/logs/supervisor.log
pidfile = %(ENV_HOME_FOLDER)s/run/supervisord.pid
nodaemon = true
silent = true
childlogdir = %(ENV_HOME_FOLDER)s/logs
[inet_http_server]
port = 127.0.0.1:{port}
username = shop
password = {password}
[rpcinterface:supervisor]
supervisor.rpcinterface_factory = supervisor.rpcinterface:make_main_rpcinterface
"""
_PROGRAM = """\
[program:{name}]
command = "%(ENV_PYTHON)s" -I -S "%(ENV_LAUNCH)s" {name}.json
autostart = false
autorestart = true
startsecs = 0
stopsignal = {signal}
stopwaitsecs = 10
killasgroup = true
redirect_stderr = true
stdout_logfile = ../logs/{name}.log
stdout_logfile_maxbytes = 10MB
stdout_logfile_backups = 1
"""


class PortTaken(ShopError):
    """Another program bound supervisord's port first."""


class Supervisor:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._run = home.path / "run"
        self._plan_file = self._run / "supervisor.json"

    def is_running(self) -> bool:
        # Only a `processes.end_all` that was interrupted leaves it frozen.
        with suppress(psutil.NoSuchProcess):
            process = processes.find(self._home, "supervisor")
            return process is not None and process.status() != psutil.STATUS_STOPPED
        return False

    def answers(self) -> bool:
        with suppress(ShopError, Fault):
            return self.is_running() and self._call("getState")["statename"] == "RUNNING"
        return False

    def is_current(self) -> bool:
        """Whether it was started for this home, checkout and .venv, where they now are."""
        return self._plan().same_as(Plan.read(self._plan_file))

    def moved_from(self) -> Path | None:
        """Where the home was at its last start, if it has been moved or copied since."""
        if plan := Plan.read(self._plan_file):
            before = Path(plan.environment["HOME_FOLDER"])
            if before.resolve() != self._home.path.resolve():
                return before
        return None

    def can_launch(self) -> bool:
        """False once the checkout or .venv that it starts programs from has been moved."""
        plan = Plan.read(self._plan_file)
        return not plan or all(Path(plan.environment[key]).exists() for key in ("PYTHON", "LAUNCH"))

    def run(self, names: list[str]) -> None:
        """Have supervisord know exactly these programs. It starts none by itself."""
        self._home.folder("logs")
        password = self._home.folder("run") / "password"
        if not self.is_running():
            write_atomically(password, secrets.token_hex(16).encode())
        config = _MAIN.format(port=self._home.state().ports[PORT], password=password.read_text())
        for name in names:
            # PostgreSQL takes SIGTERM to mean "wait until every client has left".
            config += _PROGRAM.format(name=name, signal="INT" if name == "postgres-1" else "TERM")
        write_atomically(self._run / "supervisord.conf", config.encode())
        if not self.is_running():
            self._spawn()
        ((added, _, removed),) = self._call("reloadConfig")
        for name in added:
            self._call("addProcessGroup", name)
        for name in removed:
            self._call("removeProcessGroup", name)

    def pids(self) -> dict[str, int]:
        """Of each program; 0 for one that is not running."""
        if not self.is_running():
            return {}
        return {each["name"]: each["pid"] for each in self._call("getAllProcessInfo")}

    def start(self, name: str) -> None:
        with suppress(Fault):  # already started
            self._call("startProcess", name, False)

    def stop(self, name: str) -> None:
        """Send the stop signal, and restart it no more."""
        with suppress(Fault):  # not running
            self._call("stopProcess", name, False)

    def _plan(self) -> Plan:
        environment = {
            "HOME_FOLDER": str(self._home.path),
            "PYTHON": sys.executable,
            "LAUNCH": launch.__file__,
            "LANG": LOCALE,
        }
        return Plan([sys.executable, "-I", _DAEMON, "-c", "supervisord.conf"], environment)

    def _spawn(self) -> None:
        """Through `launch`, which notes the pid at once: an interrupted start loses no process."""

        def serves() -> bool:
            process, port = processes.find(self._home, "supervisor"), self._home.state().ports[PORT]
            if _PORT_TAKEN in errors.read_text():
                raise PortTaken(f"Another program has taken supervisor's port, {port}.")
            return bool(process and processes.listens_on(process.pid, [port]) and self.answers())

        self._plan().write(self._plan_file)
        errors = self._home.path / "logs/supervisor-errors.log"
        with errors.open("w") as log:
            detached = ["/bin/sh", "-c", '"$@" &', "sh", *LAUNCH, self._plan_file.name]
            subprocess.run(
                detached, cwd=self._run, stdout=log, stderr=log, umask=0o077, start_new_session=True
            )
        if not waiting.until(serves, START_TIMEOUT):
            raise ShopError(f"supervisor did not start:\n{errors.read_text()}")

    def _call(self, method: str, *arguments: object) -> Any:
        try:
            password, port = (self._run / "password").read_text(), self._home.state().ports[PORT]
            with ServerProxy(f"http://shop:{password}@127.0.0.1:{port}/RPC2") as server:
                return getattr(server.supervisor, method)(*arguments)
        except Fault:
            raise
        except (OSError, KeyError, ValueError, HTTPException, Error) as error:
            raise ShopError(
                "supervisor does not answer. Run `shop down`, then `shop up`."
            ) from error
