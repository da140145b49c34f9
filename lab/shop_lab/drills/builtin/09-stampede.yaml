title: A hot key expires, and everyone reloads it
explanation: >
  Everyone is looking at one product. Its price is cached for up to 2 s, and takes half a second to
  load.

  Without single flight, each request that arrives in that half second finds the key expired and
  sends a query of its own. With it, the first request loads the key and the others wait for that
  answer. Batching and the invalidation feed would hide the stampede too, and are off in both arms.
code:
  - chassis/shop_chassis/cache.py

duration: 5s
load:
  product: {get: "/api/v1/products/{sku}", rate: 200, products: 1}
timeline:
  - {at: 0s, fault: postgres, from: pricing, delay: 500ms}

both:
  replicas: {gateway: 1} # or the edge would send every request to the one whose key is still fresh
  set:
    cache.ttl: 2s
    cache.max_age: 0s
    calls.gateway.pricing.timeout: 2s
    calls.gateway.pricing.try_timeout: 2s
    calls.gateway.pricing.batch_size: 1
    calls.gateway.pricing.batches: off
    serving.read_timeout: 2s
off:
  label: every miss loads the key
  set: {cache.single_flight: off}
on:
  label: single flight

measures:
  queries:
    title: Queries for that one price
    metric: shop_calls_total
    labels: {caller: pricing, method: price.read}
    off: at least 120
    on: at most 12
  degraded: {title: Answers without a fresh price, of: degraded}
  failed: {title: Requests that fail, of: failed, on: at most 2%}
