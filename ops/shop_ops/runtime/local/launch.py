"""Become the program that a plan file describes. Supervisor runs this, so it imports little."""

import json
import os
import pwd
import sys
from pathlib import Path

DATA = "{data}"  # in an argument: the plan's data folder


def launch(plan_file: Path) -> None:
    plan = json.loads(plan_file.read_bytes())
    _hold_pid_file(plan_file.with_suffix(".pid"))
    if os.getpgrp() == os.getpid():  # supervisor starts each program as the leader of a group
        _start_session()
    if data := plan["data"]:
        os.chdir(data)
    if plan["refuses_root"] and os.geteuid() == 0:
        # The home is private to root. An open descriptor lets nobody into this one folder.
        nobody = pwd.getpwnam("nobody")
        if Path(data).stat().st_uid != nobody.pw_uid:  # it is new, or root has copied it
            for path in [*Path(data).rglob("*"), data]:
                os.chown(path, nobody.pw_uid, nobody.pw_gid, follow_symlinks=False)
        descriptor = os.open(data, os.O_RDONLY)
        os.set_inheritable(descriptor, True)
        data = f"/proc/self/fd/{descriptor}"
        os.chdir("/")
        os.setgroups([])
        os.setgid(nobody.pw_gid)
        os.setuid(nobody.pw_uid)
    arguments = [argument.replace(DATA, data) for argument in plan["arguments"]]
    os.execve(arguments[0], arguments, plan["environment"])


def _start_session() -> None:
    """Give the program its own share of the CPU, as a container has.

    Linux divides a busy CPU between sessions ("autogroup" in sched(7)). In one session, the whole
    shop would get no more than a backup does, or than each of PostgreSQL's connections.
    """
    os.setpgid(0, os.getsid(0))  # the leader of a group may not start a session
    os.setsid()


def _hold_pid_file(path: Path) -> None:
    """The lock lasts through exec until the process ends. `processes.py` relies on that."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    # Written over the old number, which needs no free space on the disk.
    os.ftruncate(descriptor, os.pwrite(descriptor, str(os.getpid()).encode(), 0))
    os.lockf(descriptor, os.F_TLOCK, 0)
    os.set_inheritable(descriptor, True)


if __name__ == "__main__":
    launch(Path(sys.argv[1]))
