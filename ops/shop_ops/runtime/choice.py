"""Which runtime a stack uses: Compose where it works, and from then on the one with its data."""

from shop_ops import project
from shop_ops.errors import ShopError
from shop_ops.home import Home
from shop_ops.runtime import Progress, Runtime
from shop_ops.runtime.compose import checkout, docker, trial
from shop_ops.runtime.compose.runtime import ComposeRuntime
from shop_ops.runtime.local.runtime import LocalRuntime


def choose_runtime(asked: str | None, home: Home, progress: Progress) -> str:
    kept = home.state().runtime
    if kept and asked not in (None, kept):
        raise ShopError(
            f"The shop in {home.path} has its data in the {kept} runtime. For {asked}, set "
            "SHOP_HOME to another folder, or delete the data with `shop reset --yes`."
        )
    if "local" in (kept, asked):
        return "local"
    reason = docker.why_unusable() if kept else trial.why_unusable(progress)
    if reason is None:
        return "compose"
    if kept:
        raise ShopError(f"{reason}, and the shop in {home.path} has its data in Docker.")
    if asked:
        raise ShopError(f"{reason}. `shop up --runtime local` needs no Docker.")
    progress(f"{reason}, so the shop will run as local processes")
    return "local"


def open_runtime(home: Home) -> Runtime:
    if name := home.state().runtime:
        return ComposeRuntime(home) if name == "compose" else LocalRuntime(home)
    if home.path == project.OWN_HOME and checkout.has_bare_stack():
        raise ShopError(
            "This shop was started by plain `docker compose up`, which keeps Redis and Postgres "
            "out of `shop`'s reach. Run `docker compose down`, then `shop up`."
        )
    raise ShopError(f"There is no shop in {home.path} yet. Run `shop up`.")
