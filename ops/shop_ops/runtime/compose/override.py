"""What `shop` lays over docker-compose.yml: this stack's name, ports, image and replicas.

Compose can replace a service's containers only all at once, and renumbers them as it pleases.
So each further replica becomes an entry of its own, `order-2`, which `roll` can replace alone.
"""

from pathlib import Path
from typing import Any

import yaml

from shop_ops import project, topology
from shop_ops.home import State
from shop_ops.runtime.ports import SHOP
from shop_ops.topology import Part


def entry_of(instance: str) -> str:
    return instance.removesuffix("-1")


def document(name: str, state: State, route: Path, images: dict[str, str]) -> str:
    """`images` has the parts that may run an older image than the current one."""
    entries: dict[str, dict[str, Any]] = {}
    for part in topology.parts().values():
        replaced = part.name in state.commands  # the other command may run any file
        image = state.image if replaced else images.get(part.name, state.image)
        replicas = state.replicas.get(part.name, part.replicas)
        for instance in (f"{part.name}-{n}" for n in range(1, max(replicas, 1) + 1)):
            entries[entry_of(instance)] = _entry(part, instance, state, image) | {
                "container_name": f"{name}-{instance}",
                "deploy": {"replicas": min(replicas, 1)},
            }
    entries["renewer"] = {"image": state.image}
    # The folder, since a file that is replaced would keep its old content in the container.
    entries["edge"]["volumes"] = [
        {"type": "bind", "source": str(route.parent), "target": "/route", "read_only": True}
    ]
    entries["edge"]["environment"]["EDGE_ROUTE"] = f"/route/{route.name}"
    text = yaml.dump({"name": name, "services": entries}, Dumper=_Dumper, sort_keys=False)
    return "# Written by `shop`, which will write it again.\n" + text.replace("$", "$$")


def home_of(file: Path) -> Path | None:
    """Where the home was when this file was written, going by the folder that the edge mounts."""
    try:
        document = yaml.load(file.read_bytes(), yaml.CBaseLoader)
        return Path(document["services"]["edge"]["volumes"][0]["source"].replace("$$", "$")).parent
    except (FileNotFoundError, yaml.YAMLError, TypeError):  # not written yet, or damaged
        return None


def _entry(part: Part, instance: str, state: State, image: str | None) -> dict[str, Any]:
    entry: dict[str, Any] = {"environment": {}}
    if part.is_python:
        entry |= {"image": image, "build": _Reset()}
        entry["environment"] = {
            "SHOP_INSTANCE": instance,
            "SHOP_PUBLIC_URL": f"http://127.0.0.1:{state.ports[SHOP]}",
        }
    entry["environment"] |= state.environment.get(part.name, {})
    if part.name in state.commands:
        entry["command"] = state.commands[part.name]
    if not part.one_shot:
        # `shop` asks for itself, and Docker's checks would double what the idle shop costs.
        entry["healthcheck"] = {"interval": "60s"}
        port = part.ports[0]
        entry["ports"] = _Replacing([f"127.0.0.1:{state.ports[f'{instance}:{port}']}:{port}"])
    if entry_of(instance) != part.name:
        entry["extends"] = {"file": str(project.ROOT / "docker-compose.yml"), "service": part.name}
        entry["networks"] = {"default": {"aliases": [part.name]}}
    return entry


class _Replacing(list[str]):
    """Takes the place of the list in docker-compose.yml, and is not appended to it."""


class _Reset:
    """Removes the key from docker-compose.yml's entry."""


class _Dumper(yaml.SafeDumper):
    pass


_Dumper.add_representer(_Replacing, lambda out, items: out.represent_sequence("!override", items))
_Dumper.add_representer(_Reset, lambda out, _: out.represent_mapping("!reset", {}))
