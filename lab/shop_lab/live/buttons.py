"""What each button does. Faults and policy live in Redis, so they work without the agent."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from uuid import UUID

from redis.asyncio import Redis

from shop_chassis.errors import Unavailable
from shop_chassis.faults import Fault
from shop_lab.live.jobs import Job, Jobs
from shop_ops import dead_letters, policies
from shop_ops.agent.process import arguments
from shop_ops.errors import ShopError
from shop_ops.switches import Switches
from shop_ops.topology import MONOLITH, TAKE_NO_FAULTS

SLOW_BY = 5  # seconds
MAX_PER_PRESS = 500  # dead letters
_COMPOSE = {"kill": "kill", "freeze": "pause", "thaw": "unpause", "start": "start"}

Answer = dict[str, str]  # any of: job (an id), message (a sentence), copy (a command to run)


@dataclass
class Buttons:
    jobs: Jobs
    switches: Switches
    redis: Redis
    database_url: str
    instances: Callable[[], Mapping[str, Mapping[str, str]]]
    in_container: bool

    async def press(self, action: str, value: str) -> Answer:
        if action in ("slow", "fail"):
            return await self._inject(action, value)
        hosts = {name.rpartition("-")[0] for name in self.instances().get(value, ())}
        if action in _COMPOSE and hosts == {MONOLITH}:
            value = next(iter(self.instances()[value]))  # a module cannot be killed alone
        try:
            command = " ".join(["shop", *arguments(action, value)])
        except ValueError as error:
            raise ShopError(str(error)) from None
        part = self._part_of(value) if action in _COMPOSE else ""
        if self.jobs.agent_connected:
            return {"job": self.jobs.add(Job(action, value, command))}
        if action == "stop-load":
            return {"message": "Press Ctrl-C where the load is running."}
        if action == "policy":
            await asyncio.to_thread(self.switches.set_policy, policies.named(value))
            return {"message": f"The {value} policy is set. The edge keeps its own timeouts."}
        if action == "heal":
            return await self._heal()
        if part and self.in_container:
            command = f"docker compose {_COMPOSE[action]} {part}"
        return {"message": "The agent on the host is not running, so run this:", "copy": command}

    async def resolve(
        self, action: dead_letters.Action, consumer: str | None, event: UUID | None
    ) -> Answer:
        """Replay or discard dead letters. None means of every consumer, or of every event."""
        try:
            async with dead_letters.connected(self.database_url) as connection:
                consumers = await dead_letters.consumers(connection)
                among = [each for each in consumers if consumer in (None, each)]
                letters = await dead_letters.find(connection, among, MAX_PER_PRESS, event)
                outcomes = await dead_letters.resolve(connection, self.redis, action, letters)
        except Unavailable:
            raise ShopError("Redis does not answer. The dead letters are kept.") from None
        except dead_letters.UNREADABLE:
            raise ShopError("Postgres does not answer. The dead letters are kept.") from None
        if not outcomes:
            raise ShopError("There is no such dead letter any more.")
        tally = Counter(outcomes.values())
        counts = ", ".join(f"{number} {outcome}" for outcome, number in tally.items())
        return {"message": f"Replayed: {counts}." if action == "replay" else f"{counts}."}

    async def _inject(self, action: str, target: str) -> Answer:
        if (part := self._part_of(target)) in TAKE_NO_FAULTS:
            raise ShopError(f"{part} takes no injected faults. Kill or freeze it instead.")
        delay, option = (SLOW_BY, f"--delay {SLOW_BY}s") if action == "slow" else (0, "--error")
        fault = Fault(target=target, delay=delay, error=not delay, since=time.time())
        await asyncio.to_thread(self.switches.add_fault, fault)
        return {"message": f"Done, as with: shop fault {target} {option}"}

    async def _heal(self) -> Answer:
        instances = self.instances()
        states = {part: set(each.values()) for part, each in instances.items()}
        steps = [
            f"docker compose {verb} {' '.join(parts)}"
            for verb, state in (("unpause", "frozen"), ("start", "stopped"))
            if (parts := [part for part in states if state in states[part]])
        ]
        rest = {"copy": "; ".join(steps) if self.in_container else "shop heal"} if steps else {}
        if states["redis"] != {"ready"}:
            return {"message": "Redis does not answer. Start it, then heal again:", **rest}
        await asyncio.to_thread(self.switches.clear_faults)
        await asyncio.to_thread(self.switches.set_policy, policies.default())
        message = "The faults are cleared, and the policy is the default."
        return {"message": message + " For the rest, run this:" * bool(rest), **rest}

    def _part_of(self, name: str) -> str:
        for part, states in self.instances().items():
            if name == part or name in states:
                return part
        raise ShopError(f"There is no {name!r} on the map.")
