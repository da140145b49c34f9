"""A step of a drill's timeline. Most are the `shop` command of the same name."""

import asyncio
import time
from typing import Literal, Self

from pydantic import Field, model_validator

from shop_chassis.faults import Fault
from shop_chassis.policy import Duration
from shop_lab.drills import database
from shop_lab.drills.fields import (
    Drainable,
    InvalidValue,
    Offset,
    PolicyChanges,
    PolicyName,
    Program,
    Section,
    Target,
    part_of,
)
from shop_lab.faults import inject
from shop_ops import policies, topology
from shop_ops.stack import Stack

_ON_A_PART = ("fault", "kill", "start", "freeze", "thaw", "drain", "roll", "restart")
_OF_A_FAULT = ("delay", "error", "drop_reply", "crash_at", "share", "caller", "lasting")


class Step(Section):
    at: Offset
    label: str = ""

    fault: Target | None = None
    kill: Target | None = None
    start: Target | None = None
    freeze: Target | None = None
    thaw: Target | None = None
    drain: Drainable | None = None
    roll: Target | None = None
    restart: Target | None = None  # kill and start each instance in turn
    clear: Literal["faults"] | None = None
    policy: PolicyName | None = None
    set: PolicyChanges | None = None
    sql: str | None = None

    delay: Duration = 0
    error: bool = False
    drop_reply: bool = False
    crash_at: str | None = None
    share: float = Field(1, gt=0, le=1)
    caller: Program | None = Field(None, alias="from")
    lasting: Duration | None = Field(None, alias="for")

    @property
    def verb(self) -> str:
        return self.exactly_one_of(*_ON_A_PART, "clear", "policy", "set", "sql")

    @property
    def target(self) -> str | None:
        return getattr(self, self.verb) if self.verb in _ON_A_PART else None

    @model_validator(mode="after")
    def _validate(self) -> Self:
        if self.verb != "fault":
            for key in self.model_fields_set.intersection(_OF_A_FAULT):
                raise InvalidValue("only a `fault` takes this", Step.model_fields[key].alias or key)
        elif not (self.delay or self.error or self.drop_reply or self.crash_at):
            raise ValueError("say which fault: delay, error, drop_reply or crash_at")
        elif part_of(self.fault or "") in topology.TAKE_NO_FAULTS:
            raise InvalidValue("it takes no injected faults; kill or freeze it instead", "fault")
        return self

    def __str__(self) -> str:
        return self.label or f"{self.verb} {self.target or self.policy or self.clear or ''}".strip()

    async def run(self, stack: Stack) -> None:
        if self.sql:
            await database.execute(stack, [self.sql])
        else:
            await asyncio.to_thread(self._run_command, stack)

    def as_fault(self) -> Fault:
        now = time.time()
        how = self.model_dump(include=set(_OF_A_FAULT) - {"lasting"})
        until = None if self.lasting is None else now + self.lasting
        return Fault(target=self.fault or "", since=now, until=until, **how)

    def _run_command(self, stack: Stack) -> None:
        if self.fault:
            inject(stack, self.as_fault())
        elif self.restart:
            for instance in stack.instances.find(self.restart):
                stack.instances.kill(instance.name)
                stack.instances.start(instance.name)
        elif self.target:
            getattr(stack.instances, self.verb)(self.target)
        elif self.clear:
            stack.control.switches.clear_faults()
        elif self.policy:
            stack.control.use_policy(policies.named(self.policy))
        else:
            stack.control.change_policy(self.set or {})
