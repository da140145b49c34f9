title: A queue without a limit makes everyone wait
explanation: >
  The sale sends 600 orders a second to workers that are held to 200. The queue grows by 400 a
  second, and each second of the sale adds 2 s to the wait of the next shopper, for as long as the
  sale lasts.

  With a limit of 3,000 the wait stops growing at 3,000 / 200 = 15 s. Shoppers beyond that are told
  at once to try again (429), and nothing is stored for them. The workers finish as many orders a
  second in both halves: a longer queue adds no capacity.
code:
  - services/order/shop_order/intake.py

duration: 13s
load:
  before: {do: checkout, rate: 80, until: 1s}
  sale: {do: checkout, rate: 600, from: 1s}

both:
  set: {queue.rate: 200}
off:
  label: no limit on the queue
  set: {queue.depth: off}
on:
  label: a queue of 3,000, then 429

measures:
  deepest_queue:
    title: Orders waiting, at the most
    sql: SELECT count(*) FROM "order".orders WHERE status = 'pending'
    take: peak
    off: at least 4000
    on: at most 3100
  longest_wait:
    title: The longest wait of an accepted order
    sql: |
      SELECT date_part('epoch', now() - min(placed_at)) FROM "order".orders
      WHERE status = 'pending'
    take: peak
    unit: s
    off: at least 19s
    on: at most 85% of off
  refused: {title: Told to try again (429), of: refusals, off: exactly 0, on: at least 500}
