title: Callers keep using a dead replica
explanation: >
  One of two inventory replicas freezes with its connections open, as when a machine loses
  power. Its entry stays in the registry until its 5 s TTL ends.

  A caller that trusts the registry sends it every second call until then. With outlier ejection,
  after 3 failures in a row, the caller stops within about half a second. The breaker is off in
  both arms.
code:
  - chassis/shop_chassis/calls/balancer.py
  - chassis/shop_chassis/control.py

duration: 7s
load:
  products: {get: "/api/v1/products/{sku}", rate: 40}
timeline:
  - {at: 1s, freeze: inventory-2, label: inventory-2 freezes}

both:
  replicas: {inventory: 2}
  set:
    cache.ttl: 0s
    calls.gateway.inventory.breaker: off
    calls.gateway.inventory.batches: off
off:
  label: only the registry's TTL removes it
  set: {calls.gateway.inventory.eject_after: off}
on:
  label: ejected after 3 failures

measures:
  degraded:
    title: Answers without a stock count, 1 to 4 s after it died
    of: degraded
    from: 2s
    until: 5s
    off: at least 30%
    on: at most 10%
  failed_calls:
    title: Calls to inventory that failed
    metric: shop_calls_total
    labels: {caller: gateway, callee: inventory, outcome: failed}
    off: at least 50
    on: at most 50% of off
