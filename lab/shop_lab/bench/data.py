"""Generated products and past orders, the same in every run."""

import asyncio
import csv
import random
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from shop.account.v1.account_pb2 import Account
from shop_chassis.batching import Coalescer
from shop_chassis.redis_client import open_redis
from shop_gateway.facade.sessions import Sessions
from shop_lab.postgres import connected
from shop_ops import bootstrap
from shop_ops.stack import Stack

MAKERS = ("Padma", "Meghna", "Jamuna", "Surma", "Teesta", "Rupsha", "Halda", "Gomti", "Atrai")
GRADES = ("Everyday", "Select", "Family", "Premium", "Village", "Festival", "Classic")


def products(count: int) -> Iterator[tuple[str, dict[str, Any]]]:
    """Variations on the seed's products, so that texts and searches are like the real ones."""
    with (Path(bootstrap.__file__).parent / "products.csv").open(encoding="utf-8-sig") as file:
        seeds = list(csv.DictReader(file))
    rng = random.Random(1)
    for number in range(count):
        seed = seeds[number % len(seeds)]
        copied = ("name_bn", "category", "description", "description_bn", "picture")
        yield (
            f"BENCH-{number}",
            {
                **{column: seed[column] for column in copied},
                "name": f"{seed['name']}, {rng.choice(MAKERS)} {rng.choice(GRADES)}",
                "price_minor": rng.randrange(20_00, 2000_00, 50),
                "available": 10_000_000,
            },
        )


def customer_id(number: int) -> str:
    return str(uuid.UUID(int=number))


async def add_history(stack: Stack, orders: int, customers: int) -> None:
    """Insert shipped orders of one to three lines. They have no charges, so they fail the audit."""
    insert = """INSERT INTO "order".orders (
               customer_id, placed_by, idempotency_key, fingerprint, traceparent, skus, quantities,
               unit_prices, email, address, card, coupon, language, status,
               subtotal, discount, vat, delivery, total)
           SELECT who, who, n, '', '', (ARRAY['BENCH-1', 'BENCH-20', 'BENCH-300'])[:lines],
                  array_fill(1, ARRAY[lines]), array_fill(10000, ARRAY[lines]),
                  'shopper@example.com', 'House 12, Road 5, Dhanmondi, Dhaka', 'tok_ok', '', 'en',
                  'shipped', 10000 * lines, 0, 1000 * lines, 6000, 11000 * lines + 6000
           FROM generate_series(0, $1 - 1) AS n,
           LATERAL (SELECT lpad(to_hex(n % $2), 32, '0')::uuid, 1 + n % 3) AS o (who, lines)"""
    async with connected(stack, "order") as connection:
        await connection.execute(insert, orders, customers)
        await connection.execute('VACUUM ANALYZE "order".orders')


async def sign_in(stack: Stack, customers: int) -> list[str]:
    """The sessions that signing in would store, without hashing a password for each."""
    async with open_redis(stack.redis_url(), None, timeout=30) as redis:

        async def send(commands: list[Any]) -> Sequence[Any]:
            pipeline = redis.pipeline(transaction=False)
            for command in commands:
                pipeline.execute_command(*command)
            return list(await pipeline.execute())

        commands: Any = Coalescer("redis", send)
        sessions, tokens = Sessions(commands, ""), []
        for start in range(0, customers, 1000):
            numbers = range(start, min(start + 1000, customers))
            accounts = (Account(id=customer_id(n), email=f"{n}@example.com") for n in numbers)
            tokens += [each.token for each in await asyncio.gather(*map(sessions.open, accounts))]
    return tokens
