"""Who still calls an old version, from the providers' own `shop_requests` counters."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass

from shop_ops import topology
from shop_ops.contracts import files
from shop_ops.errors import ShopError
from shop_ops.runtime import waiting
from shop_ops.stack import Stack


@dataclass(frozen=True)
class Usage:
    method: str
    deprecated: bool
    calls: dict[str, int]  # by caller, since each instance started
    contracts: list[str]  # the consumers whose contract names it

    @property
    def may_go(self) -> bool:
        """Counters miss a rare caller, and contracts miss old code that still runs. So ask both."""
        return self.deprecated and not (self.calls or self.contracts)


def usage(stack: Stack) -> list[Usage]:
    """Of every deprecated method, and of its other versions."""
    methods = files.methods()
    deprecated = {name for name, method in methods.items() if method.GetOptions().deprecated}
    listed = [name for name in methods if _unversioned(name) in map(_unversioned, deprecated)]
    calls = _count_calls(stack, {name.partition(".")[0] for name in listed})
    stated = {
        part.name: {call.of for call in files.contract_of(part.name).calls}
        for part in topology.modules()
    }
    return [
        Usage(name, name in deprecated, dict(calls[name]), [c for c in stated if name in stated[c]])
        for name in sorted(listed, key=_unversioned)
    ]


def _count_calls(stack: Stack, providers: set[str]) -> dict[str, Counter[str]]:
    calls: dict[str, Counter[str]] = defaultdict(Counter)
    for instance in stack.runtime.instances():
        if instance.part in providers | {topology.MONOLITH}:
            if (body := waiting.get(f"{instance.probe_url}/metrics.json", timeout=5)) is None:
                raise ShopError(f"{instance.name} does not answer, so its calls are unknown.")
            for metric, labels, value in json.loads(body):
                if metric == "shop_requests_total":
                    calls[labels["route"]][labels["caller"]] += int(value)
    return calls


def _unversioned(method: str) -> list[str]:
    return method.split(".")[::2]
