title: A cache does not make up for a missing index
explanation: >
  The orders table has 500,000 rows. Without an index on the customer, showing one customer's
  history reads all of them.

  After 2 s a cache is switched on in front of the query. It makes the typical view fast, but each
  customer's first view still reads the whole table, and later ones may be out of date. With the
  index every view reads a few rows, and there is nothing to cache.

  The 500,000 orders are put straight into the table, so the live view's audit reports them as
  breaches while the drill runs.
code:
  - services/order/shop_order/migrations/0001_orders.sql
  - services/order/shop_order/store.py
  - lab/shop_lab/naive/cached_history.py

duration: 7s
load:
  histories: {do: history, rate: 3}

both:
  guests: 4
  sql: |
    INSERT INTO "order".orders (id, customer_id, placed_by, idempotency_key, fingerprint,
        traceparent, skus, quantities, email, address, card, coupon, language, status)
    SELECT id, coalesce(guests[n % 100000], id), id, '', '', '', '{RICE-MINIKET-5KG}', '{1}',
        'shopper@example.com', 'Dhanmondi, Dhaka', 'tok_ok', '', 'en', 'rejected'
    FROM generate_series(1, 500000) AS n, CAST(lpad(to_hex(n), 32, '0') AS uuid) AS id,
        CAST(current_setting('drill.guests') AS uuid[]) AS guests;
    ANALYZE "order".orders;
  undo: TRUNCATE "order".orders
  set:
    calls.gateway.order.timeout: 5s
    calls.gateway.order.try_timeout: 5s
    serving.read_timeout: 5s
    cache.ttl: 0s
off:
  label: no index, and then a cache
  run: {order: python -m shop_lab.naive.cached_history}
  sql: DROP INDEX "order".orders_by_customer
  undo: CREATE INDEX orders_by_customer ON "order".orders (customer_id, id)
  timeline:
    - {at: 2s, set: {cache.ttl: 60s}, label: the cache is switched on (off only)}
on:
  label: the index, and no cache

measures:
  typical:
    title: The typical view, with no cache
    of: p50
    until: 2s
    off: at least 25ms
    on: at most 33% of off
  typical_later: {title: The typical view after 2 s (off has its cache), of: p50, from: 2.5s}
  slowest_later: {title: The slowest view after 2 s, of: p99, from: 2.5s, off: at least 25ms}
  failures: {title: Failed requests, of: failures, on: exactly 0}
