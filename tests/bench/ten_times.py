"""Time every page, API route and command on a new shop, and again at ten times the usual size.

Run it with `make bench-wide`. The caches are off, so that each request reaches its queries.
"""

import asyncio
import csv
import os
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from time import monotonic

from shop_lab.bench import data
from shop_lab.postgres import connected
from shop_lab.throwaway import throwaway_stack
from tests.bench.every_route import EveryRoute
from tests.clients import PASSWORD, Shopper

PRODUCTS, ORDERS, REVIEWS, LINES = 100_000, 5_000_000, 10_000, 100
ROUNDS, AT_ONCE = 20, 500_000
UNCACHED = {"cache.ttl": "0s", "serving.customer_rate": "off"}
COMMANDS = (
    *("status", "logs", "policy show", "versions", "dead-letters list", "graph"),
    *("capacity --daily-users 1000000", "fault pricing --error", "heal", "freeze order"),
    *("thaw order", "kill order", "start order", "scale order 2", "drain order-2"),
    *("scale order 1", "roll order", "export products.csv", "audit", "backup shop.dump"),
    *("down", "up"),
)


class Commands:
    def __init__(self, stack):
        self.home, self.figures = stack.home.path, defaultdict(list)

    def run(self, line, name=None):
        began, shop = monotonic(), Path(sys.executable).with_name("shop")
        environment = os.environ | {"SHOP_HOME": str(self.home)}
        command = subprocess.Popen(
            [shop, *line.split()], cwd=self.home, env=environment, stdout=subprocess.DEVNULL
        )
        _, status, used = os.wait4(command.pid, 0)
        assert status == 0, line
        figure = f"{monotonic() - began:.1f} s, {used.ru_maxrss // 1024} MiB"
        self.figures[name or line].append(figure)
        print(f"shop {line}: {figure}", file=sys.stderr)


def import_products(commands, count):
    columns = "name", "name_bn", "category", "description", "description_bn", "picture"
    with (commands.home / "new.csv").open("w", encoding="utf-8", newline="") as file:
        sheet = csv.writer(file)
        sheet.writerow(["sku", *columns, "price", "stock"])
        for sku, it in data.products(count):
            sheet.writerow([sku, *map(it.get, columns), it["price_minor"] / 100, it["available"]])
    commands.run("import new.csv", "import")
    return [f"BENCH-{number}" for number in range(count)]


async def execute(stack, script, **values):
    for name, value in values.items():
        script = script.replace(f":{name}", str(value))
    async with connected(stack, "postgres") as connection:
        await connection.execute(script)


def grow(stack, commands, regular):
    script = Path(__file__).with_name("past.sql").read_text()
    for first in range(0, ORDERS, AT_ONCE):
        span = {"first": first, "last": first + AT_ONCE - 1}
        asyncio.run(execute(stack, script, products=PRODUCTS, regular=regular, **span))
        print(f"{first + AT_ONCE:,} orders", file=sys.stderr)
        if first == 0:
            commands.run("audit", f"audit, at {AT_ONCE:,} orders")
    reviews = """
        INSERT INTO review.reviews (sku, customer_id, author, rating, text)
        SELECT 'BENCH-0', uuidv4(), 'Rina', 4, 'Good.' FROM generate_series(1, :count);
        UPDATE review.ratings SET count = count + :count, stars = stars + 4 * :count
        WHERE sku = 'BENCH-0'"""
    asyncio.run(execute(stack, reviews, count=REVIEWS))


def measure(stack, commands, regular, skus, lines):
    stack.control.change_policy(UNCACHED)
    routes = EveryRoute(stack, regular)
    for _ in range(ROUNDS):
        routes.visit(skus, lines, reviewed="BENCH-0")
    for line in COMMANDS:
        commands.run(line)
    return routes.ms


def main():
    with throwaway_stack() as stack:
        stack.up("local", port=0)
        commands = Commands(stack)
        with Shopper(stack) as shopper:
            regular = {"email": shopper.sign_up(), "password": PASSWORD}
            regular_id = shopper.headers["authorization"].split()[1].partition(".")[0]
        small = measure(stack, commands, regular, import_products(commands, 1000), 2)
        skus = import_products(commands, PRODUCTS)
        grow(stack, commands, regular_id)
        large = measure(stack, commands, regular, skus, LINES)

    print(f"{'ms':50}  small p50   large p50   large p99")
    for route in sorted(large, key=lambda route: -statistics.median(large[route])):
        p99 = statistics.quantiles(large[route], n=100, method="inclusive")[-1]
        figures = statistics.median(small[route]), statistics.median(large[route]), p99
        print(f"{route:50}", *(f"{each:10.1f} " for each in figures))
    for line, figures in commands.figures.items():
        print(f"shop {line:45}", *(f"{each:>20}" for each in figures))


if __name__ == "__main__":
    main()
