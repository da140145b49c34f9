"""A rolling deploy: replace instances one by one, and stop at the first that is broken.

A lone healthy instance gets a stand-in for the while, so one is always serving. What is half done
is written down first, so that the next command can clean up after a roll that was killed.
"""

import sys
from collections.abc import Callable
from typing import NoReturn

from pydantic import BaseModel, ValidationError

from shop_ops import topology
from shop_ops.canary import Canary
from shop_ops.errors import ShopError
from shop_ops.home import Home, write_atomically
from shop_ops.runtime import Instance, Runtime, waiting

CANARY_SECONDS = 2  # seconds of traffic that the first new instance gets before the roll goes on


class Journal(BaseModel):
    part: str
    replicas: int  # without the stand-in
    replacing: str | None = None  # may have been stopped, and not yet be ready again


class Rollout:
    """Use it only while holding the stack's lock."""

    def __init__(
        self,
        home: Home,
        runtime: Runtime,
        resize: Callable[[str, int], None],
        revive: Callable[[list[Instance]], None],
    ) -> None:
        self._home = home
        self._runtime = runtime
        self._resize = resize
        self._revive = revive
        self._file = home.path / "roll.json"

    def roll(self, instances: list[Instance]) -> None:
        part = topology.parts()[instances[0].part]
        if not part.scalable:
            for instance in instances:
                self._replace(Journal(part=part.name, replicas=len(instances)), instance)
            self._file.unlink()
            return
        ready = self._ready(part.name)
        journal = Journal(part=part.name, replicas=len(self._instances(part.name)))
        canary, seconds = Canary(self._runtime, ready), CANARY_SECONDS
        suspects = canary.suspects()
        self._write(journal)
        try:
            if len(ready) - len(suspects) < 2:
                self._resize(part.name, journal.replicas + 1)
                stand_in = self._instances(part.name)[-1]
                if problems := canary.watch(stand_in, seconds):
                    self._abort(part.name, problems, [stand_in.name])
                seconds = 0
            for instance in instances:
                canary.retire(instance.name)
                suspects.discard(instance.name)
                if problems := canary.watch(self._replace(journal, instance), seconds):
                    healthy = {e.name for e in self._ready(part.name)} - {*problems, *suspects}
                    self._abort(part.name, problems, list(problems) if healthy else [])
                seconds = 0
        finally:
            self.clean_up()
        for kind in sorted(canary.inherited):
            print(f"warning: {part.name} {kind}, as it did before.", file=sys.stderr)

    def clean_up(self) -> None:
        """Start what a roll left stopped, and remove its stand-in unless nothing else serves."""
        if not (journal := self._read()):
            return
        instances = self._instances(journal.part)
        for instance in instances:
            if instance.name == journal.replacing:
                self._replace(journal.model_copy(update={"replacing": None}), instance)
        stand_ins = {each.name for each in instances[journal.replicas :]}
        ready = {each.name for each in self._ready(journal.part)}
        if ready and ready <= stand_ins:
            print(f"warning: {min(ready)} stays, as the only one ready.", file=sys.stderr)
        elif topology.parts()[journal.part].scalable:
            self._resize(journal.part, journal.replicas)
        self._file.unlink()

    def finish_stopping(self) -> None:
        """An instance that is still draining would look as if it needed no start."""
        if (journal := self._read()) and journal.replacing:
            self._runtime.stop(journal.replacing)

    def forget(self) -> None:
        """Clean up a stack that is down."""
        if journal := self._read():
            with self._home.changing_state() as state:
                state.replicas[journal.part] = journal.replicas
            self._file.unlink()

    def _replace(self, journal: Journal, instance: Instance) -> Instance:
        self._write(journal.model_copy(update={"replacing": instance.name}))
        self._runtime.stop(instance.name)
        try:
            self._revive([instance])
        except ShopError:
            self._write(journal)  # or every later command would try it again, and fail
            raise
        self._write(journal)
        return next(each for each in self._instances(journal.part) if each.name == instance.name)

    def _abort(self, part: str, problems: dict[str, str], stopping: list[str]) -> NoReturn:
        name, problem = min(problems.items())
        why = waiting.failure(self._runtime, name, problem)
        self._runtime.stop(*stopping)
        serving = ", ".join(each.name for each in self._ready(part)) or "nothing"
        raise ShopError(
            f"{why}\n\nThe roll stopped, since the new {name} {problem}. Still serving: {serving}. "
            f"Put the code right, and run `shop roll {part}`."
        )

    def _instances(self, part: str) -> list[Instance]:
        return [each for each in self._runtime.instances() if each.part == part]

    def _ready(self, part: str) -> list[Instance]:
        return list(filter(self._runtime.is_ready, self._instances(part)))

    def _write(self, journal: Journal) -> None:
        write_atomically(self._file, journal.model_dump_json().encode())

    def _read(self) -> Journal | None:
        try:
            return Journal.model_validate_json(self._file.read_bytes())
        except (FileNotFoundError, ValidationError):  # a damaged one costs a spare replica at most
            return None
