"""The agent itself. It listens on no port, and runs for the lab only what is in ACTIONS.

It is run as a script without site-packages, and imports little, so that it stays small.
"""

import glob
import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress

_NAME = r"[a-z][a-z0-9_]{0,30}(-[0-9]{1,3})?"
# For each action: what its value must look like, and the arguments of `shop`.
ACTIONS = {
    "kill": (_NAME, "kill {}"),
    "freeze": (_NAME, "freeze {}"),
    "thaw": (_NAME, "thaw {}"),
    "start": (_NAME, "start {}"),
    "policy": ("default|naive", "policy use {}"),
    "heal": ("", "heal"),
    "load": ("[1-9][0-9]{0,2}", "load steady --rate {} --duration 300s"),
    "stop-load": ("", ""),
}
SHOP = [sys.executable, "-P", "-c", "from shop_ops.cli import main; main()"]
RENEW = [sys.executable, "-P", "-m", "shop_ops.bootstrap.renewal"]
CHECK_CERTIFICATES_EVERY = 10  # seconds
TIMEOUT = 30  # seconds; longer than the lab's long poll


def arguments(action: str, value: str) -> list[str]:
    if action not in ACTIONS or not re.fullmatch(ACTIONS[action][0], value):
        raise ValueError(f"{action} {value} is not something that the live view can do.")
    return ACTIONS[action][1].format(value).split()


class Agent:
    def __init__(self, lab: str, token: str) -> None:
        self._host, _, self._port = lab.rpartition(":")
        self._token = token
        self._loading = threading.Lock()
        self._load: subprocess.Popen[str] | None = None

    def run_once(self) -> None:
        try:
            job = self._post("/agent/next", {})
        except (OSError, ValueError):  # the lab is down or restarting
            time.sleep(1)
            return
        if job:
            threading.Thread(target=self._report, args=(job,), daemon=True).start()

    def _report(self, job: dict[str, str]) -> None:
        try:
            ok, output = self._carry_out(job["action"], job["value"])
        except (OSError, ValueError) as error:
            ok, output = False, str(error)
        for _ in range(10):
            try:
                self._post("/agent/done", {"id": job["id"], "ok": ok, "output": output[-2000:]})
                return
            except (OSError, ValueError):
                time.sleep(1)

    def _carry_out(self, action: str, value: str) -> tuple[bool, str]:
        command = SHOP + arguments(action, value)
        if action == "stop-load":
            if self._load and self._load.poll() is None:
                os.killpg(self._load.pid, signal.SIGINT)  # as Ctrl-C would
            return True, "Stopping the load."
        if action != "load":
            return _finish(_begin(command))
        if self._loading.locked():
            return False, "A load is running already."
        with self._loading:
            self._load = _begin(command)
            return _finish(self._load)

    def _post(self, path: str, content: object) -> dict[str, str]:
        body = json.dumps(content)
        request = (
            f"POST {path} HTTP/1.0\r\nhost: localhost\r\nauthorization: Bearer {self._token}\r\n"
            f"content-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n{body}"
        )
        with socket.create_connection((self._host, int(self._port)), TIMEOUT) as connection:
            connection.sendall(request.encode())
            with connection.makefile("rb") as reply:
                head, _, answer = reply.read(65536).partition(b"\r\n\r\n")
        if head.split()[1:2] != [b"200"]:
            raise ValueError("the lab refused")
        return dict(json.loads(answer))


def _begin(command: list[str]) -> subprocess.Popen[str]:
    pipe, same = subprocess.PIPE, subprocess.STDOUT
    return subprocess.Popen(command, stdout=pipe, stderr=same, errors="replace", process_group=0)


def _finish(process: subprocess.Popen[str]) -> tuple[bool, str]:
    output, _ = process.communicate()
    return process.returncode == 0, output.strip()


def keep_renewing(secrets: str) -> None:
    """Once a day, and whenever a certificate has been replaced. `shop up` has just done it."""

    def state() -> object:
        files = sorted(glob.glob(f"{glob.escape(secrets)}/*/*.pem"))  # noqa: PTH207
        return time.strftime("%F"), [os.stat(file).st_mtime for file in files]  # noqa: PTH116

    checked = state()
    while True:
        time.sleep(CHECK_CERTIFICATES_EVERY)
        with suppress(OSError):
            if (now := state()) != checked and not subprocess.call([*RENEW, f"{secrets}/keys"]):
                checked = now


def main(pid_file: str, lab: str, secrets: str | None = None) -> None:
    agent = Agent(lab, sys.stdin.read())  # on the command line, every user could read the token
    if pid := os.fork():
        with open(pid_file, "w") as file:  # noqa: PTH123
            file.write(str(pid))
        return
    signal.signal(signal.SIGINT, signal.default_int_handler)  # if ignored, children inherit that
    if secrets:
        threading.Thread(target=keep_renewing, args=(secrets,), daemon=True).start()
    agent.run_once()  # the parent may not have written the file yet
    while os.path.exists(pid_file):  # noqa: PTH110
        agent.run_once()


if __name__ == "__main__":
    main(*sys.argv[1:])
