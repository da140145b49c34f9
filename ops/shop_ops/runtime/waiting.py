"""Wait for instances to be ready, and say why when one is not."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

from shop_ops.errors import ShopError
from shop_ops.runtime import Runtime
from shop_ops.runtime.ports import ATTEMPTS

START_TIMEOUT = 120  # seconds
POLL = 0.1
LOG_LINES = 20


def answers(url: str, timeout: float = 0.5) -> bool:
    return get(url, timeout) is not None


def get(url: str, timeout: float) -> bytes | None:
    """The body, if the answer is 200."""
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc, timeout=timeout)
    try:
        connection.request("GET", parts.path)
        response = connection.getresponse()
        return response.read() if response.status == 200 else None
    except (OSError, HTTPException):
        return None
    finally:
        connection.close()


def until(condition: Callable[[], object], limit: float) -> bool:
    give_up_at = time.monotonic() + limit
    while not condition():
        if time.monotonic() > give_up_at:
            return False
        time.sleep(POLL)
    return True


def until_ready(runtime: Runtime, names: Collection[str]) -> None:
    """An instance that keeps exiting is an error, unless a new port is all that it needs."""
    waiting, crashes = set(names), Counter[str]()
    while name := _first_crash_loop(runtime, waiting):
        error = failure(runtime, name, "keeps exiting")
        crashes[name] += 1
        restarted = runtime.recover(name)
        if not restarted or crashes[name] == ATTEMPTS:
            raise error
        waiting.update(restarted)


def _first_crash_loop(runtime: Runtime, waiting: set[str]) -> str | None:
    """Take names out of `waiting` as they turn ready, until none is left or one keeps exiting."""
    pids: defaultdict[str, set[int]] = defaultdict(set)

    def crashing() -> str | None:
        return next((name for name in waiting if len(pids[name]) > 2), None)

    def settled() -> bool:
        for instance in runtime.instances():
            if instance.name in waiting and instance.pid:
                pids[instance.name].add(instance.pid)
                if runtime.is_ready(instance) and runtime.owns_ports(instance):
                    waiting.remove(instance.name)
        return not waiting or bool(crashing())

    if waiting and not until(settled, START_TIMEOUT):
        raise failure(runtime, min(waiting), f"is not ready after {START_TIMEOUT} s")
    return crashing()


def failure(runtime: Runtime, name: str, what: str) -> ShopError:
    return ShopError(f"{name} {what}. Its log ends:\n" + "\n".join(runtime.logs([name], LOG_LINES)))
