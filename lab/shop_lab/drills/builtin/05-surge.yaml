title: A queue without a limit makes everyone wait
explanation: >
  The sale sends 500 orders a second to workers that are held to 200. The queue grows by 300 a
  second, and each second of the sale adds 1.5 s to the wait of the next shopper, for as long as the
  sale lasts.

  With a limit of 3,000 the wait stops growing at 3,000 / 200 = 15 s. Shoppers beyond that are told
  at once to try again (429), and nothing is stored for them. The workers finish as many orders a
  second in both arms: a longer queue adds no capacity.
code:
  - services/order/shop_order/queue.py

duration: 15s
load:
  before: {do: checkout, rate: 80, until: 1s}
  sale: {do: checkout, rate: 500, from: 1s}
timeline:
  - {at: 0s, kill: mail} # 200 e-mails a second would overload a small machine

both:
  patience: 10s
  set:
    queue.rate: 200
    # This drill is about the queue, so no other protection may trip under the load.
    calls.any.any.breaker: off
    calls.any.any.timeout: 5s
    calls.any.any.try_timeout: 5s
    serving.write_timeout: 10s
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
    off: at least 3500
    on: at most 3100
  longest_wait:
    title: The longest wait of an accepted order
    sql: |
      SELECT date_part('epoch', now() - min(placed_at)) FROM "order".orders
      WHERE status = 'pending'
    take: peak
    unit: s
    off: at least 17s
    on: at most 90% of off
  refused: {title: Told to try again (429), of: refusals, off: exactly 0, on: at least 300}
  failed: {title: Requests that fail, of: failed}
