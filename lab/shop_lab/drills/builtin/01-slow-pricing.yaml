title: A slow service takes down pages that never call it
explanation: >
  Pricing starts to take 5 s. Each product page holds one of the gateway's 200 request slots while
  it waits, so at 80 pages a second the slots are gone in under 3 s. From then on the list of
  categories fails too, although it needs only the catalog.

  With the protections on, a call to pricing gets 300 ms and at most 100 may wait at once. The
  breaker then stops calling at all, and the page shows the last known price, marked as such.
code:
  - chassis/shop_chassis/calls/dependency.py
  - chassis/shop_chassis/calls/bulkhead.py
  - chassis/shop_chassis/cache.py

duration: 6s
load:
  products: {get: "/products/{sku}", rate: 80}
  categories: {get: /categories, rate: 20}
timeline:
  - {at: 1s, fault: pricing, delay: 5s, label: pricing takes 5 s}

both:
  replicas: {gateway: 1}
  patience: 1.5s
off:
  label: long timeouts, no bulkhead, no fallback
  policy: naive
on:
  label: a timeout, a bulkhead and a fallback

measures:
  categories_failed:
    title: Category lists that fail, though they never call pricing
    of: failed
    load: categories
    from: 4.5s
    off: at least 50%
    on: at most 5%
  products_failed:
    title: Product pages that fail
    of: failed
    load: products
    from: 2.5s
    off: at least 80%
    on: at most 5%
  products_degraded:
    title: Product pages served without a fresh price
    of: degraded
    load: products
    from: 2.5s
    on: at least 80%
