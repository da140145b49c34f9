"""Fail unless the lock files install from wheels on every platform: `python tests/check_wheels.py`.

A package without a wheel is built from source, which can take Rust and OpenSSL's headers.
This asks the package index, and installs nothing. Other lock files can be given as arguments.
"""

import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

ROOT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")
LINUX = ("x86_64-manylinux_2_28", "aarch64-manylinux_2_28")
MACOS = ("x86_64-apple-darwin", "aarch64-apple-darwin")
PYTHONS = ("3.11", "3.12", "3.13", "3.14")
# No gevent that locust accepts has a macOS wheel for Python 3.11. It needs only the C compiler,
# which macOS installs together with `make`.
FROM_SOURCE = {(platform, "3.11"): ("gevent==",) for platform in MACOS}


def complaint(lock, platform, python):
    excused = FROM_SOURCE.get((platform, python), ())
    pins = [line for line in lock.read_text().splitlines() if not line.startswith(excused)]
    target = ["--python-platform", platform, "--python-version", python]
    with tempfile.TemporaryDirectory() as empty:
        options = ["--dry-run", "--quiet", "--no-deps", "--only-binary", ":all:", "--target", empty]
        done = subprocess.run(
            [UV, "pip", "install", "--python", sys.executable, *options, *target, "-r", "-"],
            input="\n".join(pins),
            capture_output=True,
            text=True,
        )
    return f"{lock.name}, {platform}, Python {python}:\n{done.stderr}" if done.returncode else None


if __name__ == "__main__":
    locks = list(map(Path, sys.argv[1:])) or [
        ROOT / "requirements.lock",
        ROOT / "requirements-dev.lock",
    ]
    cases = list(product(locks, LINUX + MACOS, PYTHONS))
    if complaints := [text for case in cases if (text := complaint(*case))]:
        sys.exit("\n".join(complaints))
    print(f"All {len(cases)} combinations of lock file, platform and Python have their wheels.")
