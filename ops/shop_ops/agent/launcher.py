"""Start and end a home's agent."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from signal import SIGKILL, SIGSTOP

import psutil

from shop_ops.agent import process
from shop_ops.home import Home
from shop_ops.runtime import waiting
from shop_ops.runtime.local.processes import family, send


def start(home: Home, lab_address: str, token: str) -> None:
    command = [sys.executable, "-I", "-S", process.__file__, str(_pid_file(home)), lab_address]
    if home.state().runtime == "local":
        command.append(str(home.path / "secrets"))
    if (agent := running(home)) and agent.cmdline()[1:] == command[1:]:
        return
    stop(home)
    with (home.folder("logs") / "agent.log").open("w") as log:
        subprocess.run(
            command,
            input=token.encode(),
            stdout=log,
            stderr=log,
            cwd=home.path,
            env={**os.environ, "SHOP_HOME": str(home.path), "MALLOC_ARENA_MAX": "1"},
            start_new_session=True,
            check=True,
        )


def stop(home: Home) -> None:
    """Also ends what the agent is running, such as a load."""
    if agent := running(home):
        send(SIGSTOP, agent)  # so that it starts nothing meanwhile
        send(SIGKILL, *reversed(family(agent)))
        waiting.until(lambda: not running(home), 5)
    _pid_file(home).unlink(missing_ok=True)


def running(home: Home) -> psutil.Process | None:
    with suppress(OSError, ValueError, psutil.Error):
        found = psutil.Process(int(_pid_file(home).read_text()))
        if str(_pid_file(home)) in found.cmdline():  # the id may have been reused
            return found
    return None


def _pid_file(home: Home) -> Path:
    return home.path / "agent.pid"
