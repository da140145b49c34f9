"""Run the topology as containers. `runtime/__init__.py` describes each method."""

import io
import json
import re
import secrets
import subprocess
import tarfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from shop_ops import project, topology
from shop_ops.errors import ShopError
from shop_ops.home import Home, write_atomically
from shop_ops.runtime import Instance, Progress, waiting
from shop_ops.runtime.base import BaseRuntime
from shop_ops.runtime.compose import checkout, docker, images, override
from shop_ops.runtime.compose.override import entry_of
from shop_ops.runtime.ports import ATTEMPTS
from shop_ops.topology import HTTP_PORT, Part

# As Docker says it: of another container, of another program, and under Docker Desktop.
_PORT_TAKEN = re.compile(
    "port is already allocated|address already in use|ports are not available", re.I
)


class ComposeRuntime(BaseRuntime):
    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self._override = home.path / "compose/override.yml"
        self._images = home.path / "compose/images.json"  # the tag of each part
        self._original = self._copied_from()
        kept = None if self._original else home.state().project
        # Not made from the path, where a new home may follow one that has moved away.
        self._project = kept or f"bazarghar-{secrets.token_hex(3)}"

    def down(self) -> None:
        self._stop_all()
        self._remove()

    def delete_data(self) -> None:
        self._remove("--volumes")
        for tag in images.tags_of(self._project):
            images.discard(tag)
        if image := self._home.state().image:
            images.discard(image)
        checkout.unlink(self._override)
        self._home.delete("compose", "edge", "secrets")

    def instances(self) -> list[Instance]:
        probe_urls = self._probe_urls()
        states = self._states(probe_urls)
        return [_instance(name, states.get(name), url) for name, url in probe_urls.items()]

    def address(self, part: str, port: int) -> str:
        if self._original:
            raise ShopError(
                f"This shop was copied from {self._original.path}. Run `shop up` first."
            )
        return super().address(part, port)

    def start(self, name: str) -> None:
        if not self._states([name]):
            self._create([name])

    def stop(self, *names: str) -> None:
        self.thaw(*names)
        self._docker("stop", list(self._states(names)))

    def kill(self, name: str) -> None:
        # Docker takes this for a stop by hand, and so does not restart it.
        self._docker("kill", list(self._states([name])))

    def freeze(self, name: str) -> None:
        self._docker("pause", [n for n, state in self._states([name]).items() if _runs(state)])

    def thaw(self, *names: str) -> None:
        frozen = [name for name, state in self._states(names).items() if state["Paused"]]
        self._docker("unpause", frozen)
        if "edge-1" in frozen:  # it may have missed a new route
            self._reload_edge()

    def scale(self, part: str, replicas: int) -> None:
        before = self._names(part)
        if surplus := before[replicas:]:
            self.stop(*surplus)
            docker.run(*self._compose(), "rm", "--force", *map(entry_of, surplus))
        keep = self._names(*topology.parts())
        with self._home.changing_state() as state:
            state.replicas[part] = replicas
        try:
            self._configure(None, keep)
            self._create(self._names(part)[len(before) :])
        finally:
            self._allocator.release()

    def build(self) -> None:
        self._use_current_code(lambda _: None)
        self._write_override()

    def postgres_program(self, name: str) -> list[str]:
        inside = ["exec", "--interactive", "--env", "PGPASSWORD", self._container("postgres-1")]
        return ["docker", *inside, name, "--host", "127.0.0.1"]

    def logs(self, names: list[str], lines: int, follow: bool = False) -> Iterator[str]:
        options = ["--no-color", f"--tail={lines}"] + ["--follow"] * follow
        options += ["--no-log-prefix"] * (len(names) == 1)
        command = ["docker", *self._compose(), "logs", *options, *map(entry_of, names)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, errors="replace") as reader:
            try:
                yield from (line.rstrip() for line in reader.stdout or ())
            finally:
                reader.terminate()

    def _prepare(self, port: int | None, progress: Progress) -> None:
        if self._original:
            progress(f"The data stays with {self._original.path}, so this copy starts empty")
            with self._home.changing_state() as state:
                state.project, state.ports = self._project, {}
            self._original = None
        self._use_current_code(progress)
        self._configure(port, [each.name for each in self.instances() if each.pid])
        checkout.link(self._override)

    def _copied_from(self) -> Home | None:
        """The home that the override was written in, if it is still there and has this project."""
        before, project = override.home_of(self._override), self._home.state().project
        if before and before.resolve() != self._home.path.resolve():
            return Home(before) if project and Home(before).state().project == project else None
        return None

    def _use_current_code(self, progress: Progress) -> None:
        tags = images.part_tags(self._project)  # first, since a file may be edited during the build
        image = images.provide(progress)
        images.add_new_tags(image, tags.values(), self._project)
        with self._home.changing_state() as state:
            state.project, state.image = self._project, image
        self._home.folder("compose")
        write_atomically(self._images, json.dumps(tags).encode())

    def _configure(self, port: int | None, keep: list[str]) -> None:
        """Assign ports, but leave alone those of `keep`, and tell Compose of every instance."""
        parts = topology.parts().values()
        wanted = [f"{n}:{part.ports[0]}" for part in parts for n in self._names(part.name)]
        self._allocator.assign(wanted, keep, port)
        self._write_override()

    def _write_override(self) -> None:
        self._home.folder("compose")
        tags = json.loads(self._images.read_bytes()) if self._images.exists() else {}
        text = override.document(self._project, self._home.state(), self._route_file(), tags)
        write_atomically(self._override, text.encode())

    def _launch(self, parts: list[Part]) -> None:
        names = self._names(*(part.name for part in parts))
        self.thaw(*names)
        self._create(names)

    def _run_job(self, part: Part) -> None:
        container = self._container(f"{part.name}-1")
        self._create([part.name])
        if docker.run("wait", container).strip() != "0":
            raise waiting.failure(self, part.name, "failed")
        if part.name == "keys":
            self._copy_secrets(container)
            self._create(["renewer"])

    def _copy_secrets(self, container: str) -> None:
        """`shop` signs in to the stores. Private keys stay behind."""
        folder = self._home.folder("secrets") / "keys"
        folder.mkdir(exist_ok=True)
        archive = docker.output("cp", f"{container}:/secrets/keys", "-")
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            for member in files:
                if not member.name.endswith(".key") and (file := files.extractfile(member)):
                    write_atomically(folder / Path(member.name).name, file.read())

    def _create(self, names: list[str]) -> None:
        """Compose replaces a container only if its entry has changed."""
        for name in names:
            self._allocator.release(name)
        for attempts_left in reversed(range(ATTEMPTS if names else 0)):
            try:
                docker.run(*self._compose(), "up", "--detach", "--no-deps", *map(entry_of, names))
                return
            except docker.DockerFailed as error:
                if not (attempts_left and _PORT_TAKEN.search(str(error))):
                    raise
                for name in {*names} - self._states(names).keys():
                    self._allocator.replace_taken(name)
                self._write_override()

    def _remove(self, *more: str) -> None:
        docker.run(*self._compose(plain=True), "--profile=*", "down", "--remove-orphans", *more)

    def _gateway_address(self, name: str) -> str:
        return f"{self._container(name)}:{HTTP_PORT}"

    def _reload_edge(self) -> None:
        # Not `docker kill --signal`, after which Docker would no longer restart it.
        if any(map(_runs, self._states(["edge-1"]).values())):
            docker.run("exec", self._container("edge-1"), "sh", "-c", "kill -USR1 1")

    def _states(self, names: Collection[str]) -> dict[str, dict[str, Any]]:
        """What Docker says of those that run, are frozen, or are about to be restarted."""
        found = docker.inspect([self._container(name) for name in names])
        states = {name: found.get(self._container(name)) for name in names}
        return {name: state for name, state in states.items() if state and state["Running"]}

    def _docker(self, verb: str, names: list[str]) -> None:
        if names:
            docker.run(verb, *map(self._container, names))

    def _container(self, name: str) -> str:
        return f"{self._project}-{name}"

    def _compose(self, *, plain: bool = False) -> list[str]:
        """`plain` leaves out the override, which an interrupted start may not have written."""
        files = [project.ROOT / "docker-compose.yml"] + [self._override] * (not plain)
        return ["compose", "--project-name", self._project, *(f"--file={each}" for each in files)]


def _runs(state: dict[str, Any]) -> bool:
    return bool(state["Status"] == "running")


def _instance(name: str, state: dict[str, Any] | None, probe_url: str | None) -> Instance:
    if not state or not state["Pid"]:
        return Instance(name, "stopped", None, probe_url)
    return Instance(name, "frozen" if state["Paused"] else "running", state["Pid"], probe_url)
