"""Canary analysis: do the new instances show symptoms that the old ones do not?

Being ready shows only that a process has started. Each also counts the exceptions that it logs,
which come from its self-test, from the few pages asked for here, and from whatever traffic there
is. A symptom is such an exception, or one of those pages not being served. One that every old
instance shows too, as from a poison request or an outage, is not the release's. A failed self-test
always is, since nothing but the code can cause it.

It cannot see a wrong answer, or a bug that only a request which has not come yet would reach.
"""

import json

from shop_ops import topology
from shop_ops.runtime import Instance, Runtime, waiting

TIMEOUT = 5  # seconds
RETRY_FOR = 3  # seconds for which a page is asked for again, since a busy gateway sheds some
PAGES = ("/", "/api/v1/products")  # a gateway has no RPC handlers for a self-test to call


class Canary:
    def __init__(self, runtime: Runtime, old: list[Instance]) -> None:
        self._runtime = runtime
        self._old = old
        self._of_old: dict[str, set[str]] = {}
        self._new: list[Instance] = []
        self._unserved = {each.name: _unserved_pages(each) for each in old}
        self.inherited: set[str] = set()  # shown by the new and the old alike

    def suspects(self) -> set[str]:
        """The old instances that fail their self-test, or show what their siblings do not."""
        usual = self._usual()
        return {name for name, kinds in self._of_old.items() if kinds - usual}

    def retire(self, name: str) -> None:
        """Call before an old instance stops, since its counts go with it."""
        self._read_old()
        self._old = [each for each in self._old if each.name != name]

    def watch(self, new: Instance, seconds: float) -> dict[str, str]:
        """Add a new instance. Returns what is wrong with any of them so far, by name."""
        self._new.append(new)
        self._unserved[new.name] = _unserved_pages(new)
        waiting.until(self._problems, seconds)
        return self._problems()

    def _problems(self) -> dict[str, str]:
        shown = {each: self._symptoms(each) for each in self._new}
        usual = self._usual()
        pids = {each.name: each.pid for each in self._runtime.instances()}
        problems = {}
        for each, kinds in shown.items():
            if kinds is None or pids.get(each.name) != each.pid:
                problems[each.name] = "stopped answering after it was ready"
            elif kinds - usual:
                problems[each.name] = "; ".join(sorted(kinds - usual, reverse=True))  # causes first
            else:
                self.inherited |= kinds
        return problems

    def _usual(self) -> set[str]:
        self._read_old()
        common = set.intersection(*self._of_old.values()) if self._of_old else set()
        return {each for each in common if "(self-test of " not in each}

    def _read_old(self) -> None:
        for each in self._old:
            if (kinds := self._symptoms(each)) is not None:
                self._of_old[each.name] = kinds

    def _symptoms(self, instance: Instance) -> set[str] | None:
        if (body := _get(instance, "/metrics.json")) is None:
            return None
        return {f"does not serve {page}" for page in self._unserved[instance.name]} | {
            f"raises {labels['type']} ({labels['where']})"
            for name, labels, _ in json.loads(body)
            if name == "shop_exceptions_total"
        }


def _unserved_pages(instance: Instance) -> list[str]:
    left = list(PAGES) if instance.part in ("gateway", topology.MONOLITH) else []

    def all_served() -> bool:
        left[:] = [page for page in left if _get(instance, page) is None]
        return not left

    waiting.until(all_served, RETRY_FOR)
    return left


def _get(instance: Instance, path: str) -> bytes | None:
    return waiting.get(f"{instance.probe_url}{path}", TIMEOUT)
