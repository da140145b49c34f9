"""Two ways to run one topology: containers under Compose, or processes under supervisor.

A runtime knows how to start and signal instances. What the commands mean is in `stack.py` and
`instances.py`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, Protocol

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Instance:
    name: str  # such as order-1
    process: Literal["running", "frozen", "stopped"]
    pid: int | None  # changes whenever it is restarted
    probe_url: str | None  # the base of /live and /ready, as reached from this machine

    @property
    def part(self) -> str:
        return self.name.rpartition("-")[0]


class Runtime(Protocol):
    def up(self, names: set[str], port: int | None, progress: Progress) -> None:
        """Run these parts, and return once all are ready. Safe to repeat from any state.

        `port` is the shop's: None for the last one or the default, 0 for any that is free.
        """

    def down(self) -> None: ...

    def delete_data(self) -> None: ...

    def instances(self) -> list[Instance]: ...

    def is_ready(self, instance: Instance) -> bool: ...

    def owns_ports(self, instance: Instance) -> bool:
        """Whether the answers on its ports are its own, and not another program's."""

    def recover(self, name: str) -> list[str]:
        """Stop an instance that keeps exiting. If its port was taken, start it on another.

        Returns the instances that were started anew, which include those that call it there.
        """

    def start(self, name: str) -> None:
        """Start a stopped instance with the current code. Does not wait until it is ready."""

    def stop(self, *names: str) -> None:
        """SIGTERM, and wait for them to leave."""

    def kill(self, name: str) -> None:
        """SIGKILL. It stays dead until started."""

    def freeze(self, name: str) -> None: ...

    def thaw(self, name: str) -> None: ...

    def scale(self, part: str, replicas: int) -> None:
        """Start instances, or stop the highest-numbered ones. The others are left alone."""

    def build(self) -> None:
        """Make the current code the one that `start` runs."""

    def route(self, read_timeout: float, write_timeout: float) -> None:
        """Tell the edge about the present gateways, and how long to wait for them."""

    def address(self, part: str, port: int) -> str:
        """The host:port at which this machine reaches a port of a single-instance part."""

    def secret(self, name: str) -> str: ...

    def postgres_program(self, name: str) -> list[str]:
        """The command that aims a program such as pg_dump at the server. It reads PGPASSWORD."""

    def logs(self, names: list[str], lines: int, follow: bool = False) -> Iterator[str]: ...
