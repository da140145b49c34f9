"""The throwaway stack that drills run on, so that the user's data is never touched.

Every arm starts from the same rows, so one stack can serve any number of drills.
"""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from shop_lab.drills import database
from shop_lab.drills.schema import Setup
from shop_lab.throwaway import throwaway_stack
from shop_ops import topology
from shop_ops.runtime import waiting
from shop_ops.runtime.local.runtime import LocalRuntime
from shop_ops.stack import Stack


@dataclass(frozen=True)
class Fixture:
    stack: Stack
    restore_script: str  # SQL that puts back the rows that the stack started with

    def apply(self, setup: Setup) -> None:
        """Restart only the parts whose command or environment differs from the last set-up's."""
        stack, runtime = self.stack, LocalRuntime(self.stack.home)
        with stack.home.changing_state() as state:
            changed = {
                part
                for part in topology.parts()
                if state.commands.get(part) != setup.run.get(part)
                or state.environment.get(part) != setup.environment.get(part)
            }
            state.commands, state.environment = setup.run, setup.environment
        names = [each.name for each in runtime.instances() if each.part in changed]
        for name in names:
            runtime.kill(name)
            runtime.replan(name)
            runtime.start(name)
        running = [each.part for each in runtime.instances()]
        for part in set(running):
            if running.count(part) != setup.replicas_of(part):
                stack.instances.scale(part, setup.replicas_of(part))
        waiting.until_ready(runtime, {*names} & {each.name for each in runtime.instances()})
        stack.control.use_policy(setup.policy_document())

    def heal(self) -> None:
        """Like `shop heal`, but the policy stays, and only what is broken is waited for."""
        stack, runtime = self.stack, self.stack.runtime
        broken = [each.name for each in runtime.instances() if each.process != "running"]
        for name in broken:
            runtime.thaw(name)
            runtime.start(name)
        waiting.until_ready(runtime, [each.name for each in runtime.instances()])
        stack.control.switches.clear_faults()
        stack.control.switches.set_drained(sorted(stack.control.switches.drained()), False)


@contextmanager
def open_fixture(announce: Callable[[str], None]) -> Iterator[Fixture]:
    """Always on the local runtime, where a part's command can be changed in a second.

    `announce` gets the live view's URL as soon as it is known, which leaves time to open it.
    """
    announced = False

    def progress(_step: str) -> None:
        nonlocal announced
        if not announced and stack.home.state().ports:
            announced = True
            announce(stack.url("lab"))

    with throwaway_stack() as stack:
        stack.up("local", 0, progress)
        yield Fixture(stack, asyncio.run(database.save(stack)))
