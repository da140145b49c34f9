"""What each button does. Faults and policy live in Redis, so they work without the agent."""

import asyncio
import time
from collections.abc import Callable, Mapping

from shop_chassis.faults import Fault
from shop_lab.live.jobs import Jobs
from shop_ops import policies
from shop_ops.agent.process import arguments
from shop_ops.errors import ShopError
from shop_ops.switches import Switches
from shop_ops.topology import MONOLITH, TAKE_NO_FAULTS

SLOW_BY = 5  # seconds
_COMPOSE = {"kill": "kill", "freeze": "pause", "thaw": "unpause", "start": "start"}

Answer = dict[str, str]  # any of: job (an id), message (a sentence), copy (a command to run)


class Buttons:
    def __init__(
        self,
        jobs: Jobs,
        switches: Switches,
        instances: Callable[[], Mapping[str, Mapping[str, str]]],
        in_container: bool,
    ) -> None:
        self._jobs = jobs
        self._switches = switches
        self._instances = instances
        self._in_container = in_container

    async def press(self, action: str, value: str) -> Answer:
        if action in ("slow", "fail"):
            return await self._inject(action, value)
        hosts = {name.rpartition("-")[0] for name in self._instances().get(value, ())}
        if action in _COMPOSE and hosts == {MONOLITH}:
            value = next(iter(self._instances()[value]))  # a module cannot be killed alone
        try:
            command = " ".join(["shop", *arguments(action, value)])
        except ValueError as error:
            raise ShopError(str(error)) from None
        part = self._part_of(value) if action in _COMPOSE else ""
        if self._jobs.agent_connected:
            return {"job": self._jobs.add(action, value).id}
        if action == "stop-load":
            return {"message": "Press Ctrl-C where the load is running."}
        if action == "policy":
            await asyncio.to_thread(self._switches.set_policy, policies.named(value))
            return {"message": f"The {value} policy is set. The edge keeps its own timeouts."}
        if action == "heal":
            return await self._heal()
        if part and self._in_container:
            command = f"docker compose {_COMPOSE[action]} {part}"
        return {"message": "The agent on the host is not running, so run this:", "copy": command}

    async def _inject(self, action: str, target: str) -> Answer:
        if (part := self._part_of(target)) in TAKE_NO_FAULTS:
            raise ShopError(f"{part} takes no injected faults. Kill or freeze it instead.")
        delay, option = (SLOW_BY, f"--delay {SLOW_BY}s") if action == "slow" else (0, "--error")
        fault = Fault(target=target, delay=delay, error=not delay, since=time.time())
        await asyncio.to_thread(self._switches.add_fault, fault)
        return {"message": f"Done, as with: shop fault {target} {option}"}

    async def _heal(self) -> Answer:
        instances = self._instances()
        states = {part: set(each.values()) for part, each in instances.items()}
        steps = [
            f"docker compose {verb} {' '.join(parts)}"
            for verb, state in (("unpause", "frozen"), ("start", "stopped"))
            if (parts := [part for part in states if state in states[part]])
        ]
        rest = {"copy": "; ".join(steps) if self._in_container else "shop heal"} if steps else {}
        if states["redis"] != {"ready"}:
            return {"message": "Redis does not answer. Start it, then heal again:", **rest}
        await asyncio.to_thread(self._switches.clear_faults)
        await asyncio.to_thread(self._switches.set_policy, policies.default())
        message = "The faults are cleared, and the policy is the default."
        return {"message": message + " For the rest, run this:" * bool(rest), **rest}

    def _part_of(self, name: str) -> str:
        for part, states in self._instances().items():
            if name == part or name in states:
                return part
        raise ShopError(f"There is no {name!r} on the map.")
