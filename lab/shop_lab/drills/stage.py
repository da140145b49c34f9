"""The stack that drills run on. It is their own, so the user's data is never touched.

Every half starts from the same rows, so one stack can serve any number of drills.
"""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from shop_lab.drills import tables
from shop_lab.drills.format import Setup
from shop_lab.throwaway import throwaway_stack
from shop_ops import topology
from shop_ops.runtime import waiting
from shop_ops.runtime.local.runtime import LocalRuntime
from shop_ops.stack import Stack


class Stage:
    def __init__(self, stack: Stack) -> None:
        self.stack = stack
        self._restoring = ""

    async def save_data(self) -> None:
        await tables.settle(self.stack)
        self._restoring = await tables.save(self.stack)

    async def restore_data(self) -> None:
        await tables.restore(self.stack, self._restoring)

    def arrange(self, setup: Setup) -> None:
        """Restart only the parts that this set-up wants otherwise than the last one did."""
        stack, runtime = self.stack, LocalRuntime(self.stack.home)
        with stack.home.changing_state() as state:
            rewired = {
                part
                for part in topology.parts()
                if state.commands.get(part) != setup.run.get(part)
                or state.environment.get(part) != setup.environment.get(part)
            }
            state.commands, state.environment = setup.run, setup.environment
        names = [each.name for each in runtime.instances() if each.part in rewired]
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

    def mend(self) -> None:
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
def open_stage(announce: Callable[[str], None]) -> Iterator[Stage]:
    """Always on the local runtime, where a part's command can be changed in a second.

    `announce` is given the live view's URL as soon as it is known, so there is time to open it.
    """
    with throwaway_stack() as stack:
        _start(stack, announce)
        stage = Stage(stack)
        asyncio.run(stage.save_data())
        yield stage


def _start(stack: Stack, announce: Callable[[str], None]) -> None:
    announced = False

    def progress(step: str) -> None:
        nonlocal announced
        if not announced and stack.home.state().ports:
            announced = True
            announce(stack.url("lab"))

    stack.up("local", 0, progress)
