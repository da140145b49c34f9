"""Which runtime a stack uses."""

from shop_lab.home import Home
from shop_lab.runtime import Progress, Runtime
from shop_lab.runtime.local.runtime import LocalRuntime


def choose_runtime(asked: str | None, home: Home, progress: Progress) -> str:
    return "local"


def open_runtime(name: str, home: Home) -> Runtime:
    return LocalRuntime(home)
