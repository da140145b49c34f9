"""Wait for instances to be ready, and say why when one is not."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

from shop_lab.errors import ShopError
from shop_lab.runtime import Runtime
from shop_lab.runtime.ports import ATTEMPTS

START_LIMIT = 120  # seconds
POLL = 0.1
LOG_LINES = 20


def answers(url: str, timeout: float = 0.5) -> bool:
    """Whether a GET is answered with 200."""
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc, timeout=timeout)
    try:
        connection.request("GET", parts.path)
        return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False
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
    waiting = set(names)
    pids: defaultdict[str, set[int]] = defaultdict(set)
    rebound: Counter[str] = Counter()

    def all_ready() -> bool:
        for instance in runtime.instances():
            if instance.name not in waiting:
                continue
            if instance.pid:
                pids[instance.name].add(instance.pid)
            if len(pids[instance.name]) > 2:
                error = failure(runtime, instance.name, "keeps exiting")
                rebound[instance.name] += 1
                restarted = runtime.recover(instance.name)
                if not restarted or rebound[instance.name] > ATTEMPTS:
                    raise error
                waiting.update(restarted)
                pids.clear()
                return False
            if runtime.is_ready(instance) and runtime.owns_ports(instance):
                waiting.remove(instance.name)
        return not waiting

    if waiting and not until(all_ready, START_LIMIT):
        raise failure(runtime, min(waiting), f"is not ready after {START_LIMIT} s")


def failure(runtime: Runtime, name: str, what: str) -> ShopError:
    return ShopError(f"{name} {what}. Its log ends:\n" + "\n".join(runtime.logs([name], LOG_LINES)))
