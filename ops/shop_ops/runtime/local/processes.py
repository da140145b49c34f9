"""Find a home's processes by their pid files, and never mistake another process for one.

A number alone proves nothing. After a power cut it belongs to someone else, and in a copy of a
home it names the original's process.
"""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from signal import SIGKILL, SIGSTOP, Signals

import psutil

from shop_ops.home import Home
from shop_ops.runtime import waiting

CLOCK_STEP = 2  # seconds; the start time of a process is no more exact


def find(home: Home, name: str) -> psutil.Process | None:
    """The process in NAME.pid, if it holds that file's lock, or is older and works in the home."""
    pid_file = _pid_file(home, name)
    with suppress(OSError, ValueError, OverflowError, psutil.Error):
        process = psutil.Process(int(pid_file.read_bytes()))
        folders = [home.path.resolve() / each for each in ("run", "redis", "postgres/data")]
        wrote_it = process.create_time() <= pid_file.stat().st_mtime + CLOCK_STEP
        ours = _is_locked(pid_file) or (wrote_it and Path(process.cwd()) in folders)
        if ours and _is_alive(process):
            return process
    return None


def end(home: Home, *names: str) -> None:
    victims = [each for name in names for each in family(find(home, name))]
    send(SIGKILL, *victims)
    waiting.until(lambda: not any(map(_is_alive, victims)), 10)
    for name in names:
        _pid_file(home, name).unlink(missing_ok=True)


def end_all(home: Home) -> None:
    """Also finds what outlived a supervisord that was itself killed."""
    if supervisor := find(home, "supervisor"):
        send(SIGSTOP, supervisor)  # so that it restarts nothing meanwhile
    end(home, *(file.stem for file in home.path.glob("run/*.pid")))


def send(number: Signals, *processes: psutil.Process) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def family(process: psutil.Process | None) -> list[psutil.Process]:
    """PostgreSQL is many processes, and a signal to the first leaves the others serving."""
    with suppress(psutil.NoSuchProcess):
        return [process, *process.children(recursive=True)] if process else []
    return []


def listens_on(pid: int, ports: Collection[int]) -> bool:
    """Whether it is this process that answers on these ports, and not one that got there first."""
    try:
        # On Linux the system's whole table is read, which is slow only under a heavy load.
        sockets = psutil.Process(pid).net_connections("tcp")
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:  # root in a container may not look into PostgreSQL, run as nobody
        return True
    return {*ports} <= {each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN}


def _pid_file(home: Home, name: str) -> Path:
    return home.path / f"run/{name}.pid"


def _is_locked(path: Path) -> bool:
    with path.open("rb+") as file:
        try:
            os.lockf(file.fileno(), os.F_TEST, 0)
        except (BlockingIOError, PermissionError):  # POSIX allows either
            return True
    return False


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
