title: A crash between commit and publish loses an event
explanation: >
  The order service is killed just after it commits some orders as paid, and is restarted.

  If it publishes "order paid" after the commit, the events die with the process. The customer has
  paid, and no e-mail ever comes. No retry is possible, because the event was never stored. With
  the transactional outbox the event is a row in the same commit, and the next process publishes it.
code:
  - chassis/shop_chassis/events/outbox.py
  - chassis/shop_chassis/events/relay.py
  - lab/shop_lab/naive/publish_after_commit.py

duration: 4s
load:
  orders: {do: checkout, rate: 15}
timeline:
  - {at: 1s, fault: order, crash_at: "after:order.decide", label: order dies after a commit}

off:
  label: commit, then publish
  run: {order: python -m shop_lab.naive.publish_after_commit}
on:
  label: the event is part of the commit

measures:
  crashes: {of: restarts, off: at least 1, on: at least 1}
  never_told:
    title: Paid orders whose customer has no message
    sql: |
      SELECT count(*) FROM "order".orders o WHERE status = 'paid'
      AND NOT EXISTS (SELECT FROM notification.messages WHERE order_id = o.id)
    off: at least 1
    on: exactly 0
