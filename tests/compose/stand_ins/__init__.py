"""Images to stand in for the official ones, on an engine that can reach no registry.

They are Debian and conda-forge's builds of the same programs, under the tags that
docker-compose.yml and the Dockerfile name. Python's carries the wheels that the build installs.
"""

import hashlib
import shutil
import subprocess
from pathlib import Path

from shop_ops import project, topology
from shop_ops.runtime.compose import images
from shop_ops.runtime.local import programs
from tests.upgrade.installation import released_locks

HERE = Path(__file__).parent


def download(cache):
    """Gather what the images are made of, while the network is still in reach."""
    if not (cache / "debian").exists():
        print("Bootstrapping Debian for the stand-in images")
        shutil.rmtree(cache / "draft", ignore_errors=True)
        run("debootstrap", "--variant=minbase", "bookworm", cache / "draft")
        (cache / "draft").rename(cache / "debian")
    programs.install(print)
    python = programs.install(print, _python_packages()) / "python"
    if not _wheels(cache).exists():
        print("Downloading the wheels of requirements.lock")
        for lock in _locks():
            options = "--no-deps", "-r", "/dev/stdin", "-w", cache / "draft"
            run(python, "-m", "pip", "wheel", *options, input=lock)
        (cache / "draft").rename(_wheels(cache))


def load(cache):
    stores, python = programs.folder(), programs.folder(_python_packages())
    recipe = hashlib.sha256(repr([stores, python, _wheels(cache)]).encode()).hexdigest()[:12]
    base = f"stand-in:{recipe}"
    if not images.exists(base):
        print("Importing the stand-in images")
        # A conda-forge program must stay at the path that it was installed to.
        contents = ["-C", cache / "debian", ".", stores, python, _wheels(cache)]
        with subprocess.Popen(["tar", "-cP", *contents], stdout=subprocess.PIPE) as archive:
            run("docker", "import", "-", base, stdin=archive.stdout)
    tags = {name: part.image for name, part in topology.parts().items() if not part.is_python}
    for stage, tag in (tags | {"python": images.base()}).items():
        values = {"BASE": base, "STORES": stores, "PYTHON": python, "WHEELS": _wheels(cache)}
        arguments = [f"--build-arg={name}={value}" for name, value in values.items()]
        run("docker", "build", "-q", "--target", stage, "-t", tag, *arguments, HERE)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout[-2000:]}\n{done.stderr[-2000:]}"


def _python_packages():
    major, minor, *_ = images.base().partition(":")[2].removesuffix("-slim").split(".")
    return f"python {major}.{minor}.*", "pip"


def _locks():
    """The upgrade test builds each release's image too."""
    return [(project.ROOT / "requirements.lock").read_text(), *released_locks()]


def _wheels(cache):
    wanted = "".join(_locks()) + images.base()
    return cache / f"wheels-{hashlib.sha256(wanted.encode()).hexdigest()[:12]}"
