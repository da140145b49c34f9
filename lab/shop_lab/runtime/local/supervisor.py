"""One supervisord for each stack. It restarts what crashes, and keeps the logs."""

import json
import secrets
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict
from http.client import HTTPException
from typing import Any
from xmlrpc.client import Error, Fault, ServerProxy

import psutil

from shop_lab.errors import ShopError
from shop_lab.home import Home, write_whole
from shop_lab.runtime import waiting
from shop_lab.runtime.local import launch
from shop_lab.runtime.local.plans import Plan

PORT = "supervisor:9001"
LAUNCH = (sys.executable, "-I", "-S", launch.__file__)  # then a plan file
START_LIMIT = 30  # seconds

# Paths come in through the environment, since this format cannot quote every character.
_MAIN = """\
[supervisord]
logfile = %(ENV_HOME_FOLDER)s/logs/supervisor.log
pidfile = %(ENV_HOME_FOLDER)s/run/supervisor.pid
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


class Supervisor:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._run = home.path / "run"

    def process(self, name: str) -> psutil.Process | None:
        """The process that wrote NAME.pid, unless it is gone and its number is someone else's."""
        with suppress(OSError, ValueError, psutil.Error):
            pid_file = self._run / f"{name}.pid"
            process = psutil.Process(int(pid_file.read_text()))
            born_before = process.create_time() <= pid_file.stat().st_mtime + 2
            if born_before and _is_alive(process):
                return process
        return None

    def is_running(self) -> bool:
        # Only an `end_everything` that was interrupted leaves it frozen.
        with suppress(psutil.NoSuchProcess):
            process = self.process("supervisor")
            return process is not None and process.status() != psutil.STATUS_STOPPED
        return False

    def answers(self) -> bool:
        with suppress(ShopError, Fault):
            return self.is_running() and self._call("getState")["statename"] == "RUNNING"
        return False

    def run(self, names: list[str]) -> None:
        """Have supervisord know exactly these programs. It starts none by itself."""
        self._home.folder("logs")
        password = self._home.folder("run") / "password"
        if not password.exists():
            write_whole(password, secrets.token_hex(16).encode())
        config = _MAIN.format(port=self._home.state().ports[PORT], password=password.read_text())
        for name in names:
            # PostgreSQL takes SIGTERM to mean "wait until every client has left".
            config += _PROGRAM.format(name=name, signal="INT" if name == "postgres-1" else "TERM")
        write_whole(self._run / "supervisord.conf", config.encode())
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

    def end_everything(self) -> None:
        """Also finds what outlived a supervisord that was itself killed."""
        if supervisor := self.process("supervisor"):
            with suppress(psutil.NoSuchProcess):
                supervisor.suspend()  # so that it restarts nothing meanwhile
        self.end(*(file.stem for file in self._run.glob("*.pid")))

    def end(self, *names: str) -> None:
        doomed = [each for name in names for each in family(self.process(name))]
        for process in doomed:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        waiting.until(lambda: not any(map(_is_alive, doomed)), 10)
        for name in names:
            (self._run / f"{name}.pid").unlink(missing_ok=True)

    def _spawn(self) -> None:
        """Through `launch`, which notes the pid at once: an interrupted start loses no process."""
        environment = {
            "HOME_FOLDER": str(self._home.path),
            "PYTHON": sys.executable,
            "LAUNCH": launch.__file__,
            "LANG": "C.UTF-8",
        }
        command = [sys.executable, "-m", "supervisor.supervisord", "-c", "supervisord.conf"]
        plan = json.dumps(asdict(Plan(command, environment)))
        write_whole(self._run / "supervisor.json", plan.encode())
        errors = self._home.path / "logs/supervisor-errors.log"
        with errors.open("w") as log:
            detached = ["/bin/sh", "-c", '"$@" &', "sh", *LAUNCH, "supervisor.json"]
            subprocess.run(
                detached, cwd=self._run, stdout=log, stderr=log, umask=0o077, start_new_session=True
            )
        if not waiting.until(self.answers, START_LIMIT):
            raise ShopError(f"supervisor did not start:\n{errors.read_text()}")

    def _call(self, method: str, *arguments: object) -> Any:
        password, port = (self._run / "password").read_text(), self._home.state().ports[PORT]
        try:
            with ServerProxy(f"http://shop:{password}@127.0.0.1:{port}/RPC2") as server:
                return getattr(server.supervisor, method)(*arguments)
        except Fault:
            raise
        except (OSError, HTTPException, Error) as error:
            raise ShopError(
                "supervisor does not answer. Run `shop down`, then `shop up`."
            ) from error


def family(process: psutil.Process | None) -> list[psutil.Process]:
    """PostgreSQL is many processes, and a signal to the first leaves the others serving."""
    with suppress(psutil.NoSuchProcess):
        return [process, *process.children(recursive=True)] if process else []
    return []


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
