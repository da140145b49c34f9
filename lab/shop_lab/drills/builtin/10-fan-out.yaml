title: Calls in series add up, and so does their tail latency
explanation: >
  A product page makes five calls to four services. Here each call takes 30 ms, and one in a
  hundred takes a second longer. The cache is off in both arms.

  In series the page takes the sum of its calls, and it is slow if any one of them is: with five
  calls, 1 - 0.99^5 is about one page in 20. In parallel it takes as long as its longest call.
  That alone does nothing for the slow calls, so the page also has a deadline of 650 ms, and is
  served without whatever is late.
code:
  - chassis/shop_chassis/calls/fanout.py
  - chassis/shop_chassis/deadline.py

duration: 10s
load:
  products: {get: "/products/{sku}", rate: 40}
timeline:
  - {at: 0s, fault: postgres, delay: 30ms}
  - {at: 0s, fault: catalog, delay: 1s, share: 0.01}
  - {at: 0s, fault: pricing, delay: 1s, share: 0.01}
  - {at: 0s, fault: inventory, delay: 1s, share: 0.01}
  - {at: 0s, fault: review, delay: 1s, share: 0.01}

both:
  set:
    cache.ttl: 0s
    cache.single_flight: off
    calls.gateway.any.batches: off
off:
  label: one call after another, with no budget
  policy: naive
on:
  label: in parallel, within 650 ms

measures:
  typical: {title: The typical page (p50), of: p50, off: at least 120ms, on: at most 70% of off}
  slow_pages:
    title: Pages slower than a second
    of: slow
    over: 1s
    off: at least 1.5%
    on: at most 0.5%
  failed: {title: Pages that fail, of: failed, on: at most 2%}
