"""A load generator on a machine with few open files, or with a proxy, does not blame the shop."""

import os
import subprocess
import sys

import pytest

from shop_ops import project
from tests.clients import free_ports

pytestmark = pytest.mark.long

OWN_LIMIT = "load generator reached its own limit of 64 open files"
# The generator of drills and benchmarks, against a server that never answers.
OPEN_LOOP = """
import asyncio, socket
from shop_lab.traffic.client import Client
from shop_lab.traffic.pacing import open_loop
from shop_lab.traffic.samples import Recorder
server = socket.create_server(("127.0.0.1", 0), backlog=500)
client = Client(f"http://127.0.0.1:{server.getsockname()[1]}", timeout=2)
asyncio.run(open_loop(lambda: client.send("GET", "/"), Recorder(), 200, 1))
"""


def python_under(ulimit, *arguments, **environment):
    command = ["sh", "-c", f'ulimit {ulimit}; exec "$@"', "sh", sys.executable, *arguments]
    quiet = {"capture_output": True, "text": True, "stdin": subprocess.DEVNULL}
    return subprocess.run(command, env=os.environ | environment, **quiet)


def locust_under(ulimit, stack, **environment):
    steady = "-f", project.ROOT / "loadtests/steady.py", "--host", stack.url("shop"), "--headless"
    options = "-u", "80", "-t", "3"
    login = {"SHOP_STAFF_PASSWORD": stack.staff()["password"]}
    return python_under(ulimit, "-m", "locust", *steady, *options, **login, **environment)


def test_locust_raises_a_low_soft_limit_and_ignores_a_proxy(stack):
    nobody = f"http://127.0.0.1:{free_ports(1)[0]}"
    proxy = {"http_proxy": nobody, "no_proxy": "", "NO_PROXY": ""}
    done = locust_under("-Sn 64; ulimit -Hn 2000", stack, **proxy)
    assert "whole run" in done.stdout, done.stdout + done.stderr
    assert "out of open files" not in done.stderr and "nothing was served" not in done.stdout


def test_locust_names_a_low_hard_limit(stack):
    done = locust_under("-n 64", stack)
    assert done.returncode == 1
    assert OWN_LIMIT in done.stdout
    assert "--max-failed" not in done.stdout


def test_the_generator_of_drills_names_a_low_hard_limit():
    assert OWN_LIMIT in python_under("-n 64", "-c", OPEN_LOOP).stderr.splitlines()[-1]
