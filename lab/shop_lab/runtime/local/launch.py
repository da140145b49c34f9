"""Become the program that a plan file describes. Supervisor runs this, so it imports little."""

import json
import os
import pwd
import resource
import sys
from pathlib import Path

DATA = "{data}"  # in an argument: the plan's data folder


def launch(plan_file: Path) -> None:
    plan = json.loads(plan_file.read_bytes())
    plan_file.with_suffix(".pid").write_text(str(os.getpid()))
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65536) if most > 0 else 10240, most))

    data = plan["data"]
    if plan["refuses_root"] and os.geteuid() == 0:
        # The home is private to root. An open descriptor lets nobody into this one folder.
        nobody = pwd.getpwnam("nobody")
        os.chown(data, nobody.pw_uid, nobody.pw_gid)
        descriptor = os.open(data, os.O_RDONLY)
        os.set_inheritable(descriptor, True)
        data = f"/proc/self/fd/{descriptor}"
        os.chdir("/")
        os.setgroups([])
        os.setgid(nobody.pw_gid)
        os.setuid(nobody.pw_uid)
    arguments = [argument.replace(DATA, data) for argument in plan["arguments"]]
    os.execve(arguments[0], arguments, plan["environment"])


if __name__ == "__main__":
    launch(Path(sys.argv[1]))
