"""A stack's home: the folder for its data, logs and secrets, and what it remembers of itself."""

import fcntl
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import platformdirs
from pydantic import BaseModel, ValidationError

from shop_ops import project
from shop_ops.errors import ShopError


class State(BaseModel):
    runtime: str | None = None
    commands: dict[str, list[str]] = {}  # by part; in place of docker-compose.yml's
    ports: dict[str, int] = {}  # "order-1:8000" -> the port on 127.0.0.1
    replicas: dict[str, int] = {}  # where `shop scale` has changed them
    environment: dict[str, dict[str, str]] = {}  # by part; laid over docker-compose.yml's
    project: str | None = None  # Compose's name for the stack
    image: str | None = None  # that new containers start from


class Home:
    def __init__(self, path: Path | None = None) -> None:
        self.path = (path or _default()).expanduser().absolute()
        self._state_file = self.path / "state.json"

    def folder(self, name: str) -> Path:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = self.path / name
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder

    def delete(self, *folders: str) -> None:
        for name in folders:
            if (self.path / name).exists():
                shutil.rmtree(self.path / name)

    def state(self) -> State:
        with suppress(FileNotFoundError, ValidationError):
            return State.model_validate_json(self._state_file.read_bytes())
        # The home is new, or the file is damaged. Only where the data is cannot be chosen afresh.
        if (self.path / "postgres/data").exists():
            return State(runtime="local")
        with suppress(FileNotFoundError):
            override = (self.path / "compose/override.yml").read_text(errors="replace")
            if name := re.search(r"^name: (.+)", override, re.MULTILINE):
                return State(runtime="compose", project=name[1])
            raise ShopError(
                f"{self._state_file} is damaged, and it named this shop's Docker volumes. Find "
                'the name with `docker volume ls`, and write {"runtime": "compose", "project": '
                '"bazarghar-…"} to that file.'
            )
        return State()

    @contextmanager
    def changing_state(self) -> Iterator[State]:
        with self.lock("state"):
            state = self.state()
            yield state
            write_atomically(self._state_file, state.model_dump_json(indent=2).encode())

    def lock(self, name: str) -> AbstractContextManager[None]:
        return locked(self.folder("locks") / name)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Lock a file or a folder. The lock dies with its process, so none is ever left behind."""
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_WRONLY | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def write_atomically(path: Path, content: bytes, owner: int | None = None) -> None:
    """Write a private file so that a kill or a power cut leaves the old content or the new."""
    with draft_of(path) as draft:
        draft.write_bytes(content)
        if owner is not None:
            os.chown(draft, owner, -1)
    _sync(path.parent)


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A private file that replaces `path` at the end, and not at all after a failure."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.touch(0o600)
        yield draft
        _sync(draft)  # or the new name could reach the disk before the content does
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _default() -> Path:
    if chosen := os.environ.get("SHOP_HOME"):
        return Path(chosen)
    return platformdirs.user_data_path("bazarghar") if project.INSTALLED else project.OWN_HOME
