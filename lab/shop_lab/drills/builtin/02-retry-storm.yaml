title: Retries keep a service down after the fault has gone
explanation: >
  Pricing can run 75 queries a second here, and receives 25. Then a lock on its table blocks
  every query for one second.

  With the protection off, the shopper's app, the gateway and pricing's data layer each try three
  times, so one request can become 27 queries. They queue for a connection, every try times out in
  that queue, and each timeout adds more. The lock is long gone, and the retries alone keep the
  queue full.

  With it on, only the gateway retries: once, and within a budget of 10% of its traffic. The load
  stays under what pricing can do, so the queue drains by itself. The breaker, the cache and
  batching would also help, and are off in both arms.
code:
  - chassis/shop_chassis/calls/retry.py
  - chassis/shop_chassis/calls/dependency.py
  - lab/shop_lab/naive/retrying_pricing.py

duration: 7s
load:
  products: {get: "/api/v1/products/{sku}", rate: 25}
timeline:
  - at: 1s
    label: the price table is locked for 1 s
    sql: LOCK pricing.prices; SELECT pg_sleep(1)

both:
  replicas: {gateway: 1}
  patience: 2s
  # 3 connections, and 40 ms for each query.
  environment: {pricing: {SHOP_POOL_SIZE: 3}}
  sql: |
    ALTER TABLE pricing.prices ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
    CREATE POLICY slow ON pricing.prices USING ((SELECT pg_sleep(0.04)) IS NOT NULL);
  undo: |
    DROP POLICY slow ON pricing.prices;
    ALTER TABLE pricing.prices DISABLE ROW LEVEL SECURITY, NO FORCE ROW LEVEL SECURITY;
  set:
    calls.gateway.pricing.timeout: 1500ms
    calls.gateway.pricing.try_timeout: 500ms
    calls.gateway.pricing.breaker: off
    calls.gateway.pricing.bulkhead: off
    calls.gateway.pricing.fallback: off
    calls.gateway.pricing.batch_size: 1
    calls.gateway.pricing.batches: off
    serving.read_timeout: 2s
    serving.drop_expired: off
    cache.ttl: 0s
    cache.single_flight: off
off:
  label: three layers each try three times
  tries: 3
  run: {pricing: python -m shop_lab.naive.retrying_pricing}
  set:
    calls.gateway.pricing.attempts: 3
    calls.gateway.pricing.budget: off
    calls.gateway.pricing.retry_passed_up: on
on:
  label: one layer retries, within a budget

measures:
  failed_after:
    title: Requests that fail, from 3 s after the lock has gone
    of: failed
    from: 5s
    off: at least 80%
    on: at most 10%
  calls:
    title: Calls to pricing for each request
    metric: shop_calls_total
    labels: {caller: gateway, callee: pricing}
    per: request
    off: at least 4
    on: at most 1.5
  query_retries:
    title: Queries that pricing sent again, for each request
    metric: shop_retries_total
    labels: {caller: pricing}
    per: request
    off: at least 6
    on: exactly 0
