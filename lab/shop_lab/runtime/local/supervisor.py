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

from shop_lab.errors import ShopError
from shop_lab.home import Home, write_whole
from shop_lab.runtime import waiting
from shop_lab.runtime.local import launch

PORT = "supervisor:9001"

# Paths come in through the environment, since this format cannot quote every character.
_MAIN = """\
[supervisord]
logfile = %(ENV_HOME_FOLDER)s/logs/supervisor.log
pidfile = %(ENV_HOME_FOLDER)s/run/supervisor.pid
childlogdir = %(ENV_HOME_FOLDER)s/logs
directory = %(ENV_HOME_FOLDER)s/run
umask = 077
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
            if born_before and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None

    def is_running(self) -> bool:
        return self.process("supervisor") is not None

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
        names = sorted((f.stem for f in self._run.glob("*.pid")), key=lambda n: n != "supervisor")
        if supervisor := self.process("supervisor"):
            supervisor.suspend()  # so that it restarts nothing meanwhile
        doomed = [each for name in names for each in family(self.process(name))]
        for process in doomed:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        waiting.until(lambda: not any(map(self.process, names)), 10)
        for name in names:
            (self._run / f"{name}.pid").unlink()

    def _spawn(self) -> None:
        environment = {
            "HOME_FOLDER": str(self._home.path),
            "PYTHON": sys.executable,
            "LAUNCH": str(Path(launch.__file__)),
            "LANG": "C.UTF-8",
        }
        command = [sys.executable, "-m", "supervisor.supervisord", "-c", "supervisord.conf"]
        done = subprocess.run(command, cwd=self._run, env=environment, capture_output=True)
        if done.returncode or not waiting.until(self.is_running, 10):
            raise ShopError(f"supervisor did not start:\n{done.stderr.decode()}")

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
