title: One call for each cart line
explanation: >
  Each cart has 20 lines, and pricing is 10 ms away.

  A loop that asks for each line's price is harmless inside one process. Across a network it is 21
  round trips for each view of the cart, so the page slows, and pricing's load grows, with the size
  of the cart. A batch RPC that takes the whole cart costs one.
code:
  - gateway/shop_gateway/facade/quotes.py
  - proto/shop/pricing/v1/pricing.proto
  - lab/shop_lab/naive/chatty_gateway.py

duration: 4s
load:
  carts: {do: cart, rate: 10}
timeline:
  - {at: 0s, fault: pricing, delay: 10ms}

both:
  guests: 2
  cart_lines: 20
  set:
    serving.read_timeout: 5s
    calls.gateway.pricing.batch_size: 1
    calls.gateway.pricing.batches: off
off:
  label: one call for each line
  run: {gateway: python -m shop_lab.naive.chatty_gateway}
on:
  label: one call for the cart

measures:
  calls_per_cart:
    title: Calls to pricing for each cart
    metric: shop_calls_total
    labels: {caller: gateway, method: pricing.PreviewQuotes}
    per: request
    off: at least 18
    on: at most 1.2
  typical: {title: The typical cart (p50), of: p50, off: at least 200ms, on: at most 33% of off}
