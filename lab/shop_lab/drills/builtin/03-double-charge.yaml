title: A lost reply charges the card twice
explanation: >
  The card provider takes the money, and one reply in five is lost on the way back. The shop cannot
  tell that from a request that never arrived, so it has to retry.

  Without an idempotency key the provider sees a new charge, and its ledger shows the same order
  twice. No shopper saw an error. With the order's id as the key, the provider answers the second
  request with the first charge.
code:
  - services/payment/shop_payment/provider.py
  - lab/shop_lab/naive/keyless_payment.py

duration: 4s
load:
  orders: {do: checkout, rate: 25}
timeline:
  - {at: 0.5s, fault: provider, drop_reply: true, share: 0.2, label: one reply in five is lost}

off:
  label: charges carry no key
  run: {payment: python -m shop_lab.naive.keyless_payment}
on:
  label: the order's id is the key

measures:
  lost_replies:
    title: Replies lost
    metric: shop_calls_total
    labels: {caller: payment, callee: provider, outcome: failed}
    off: at least 3
    on: at least 3
  charged_twice:
    title: Orders charged more than once, in the provider's ledger
    sql: |
      SELECT count(*) FROM (SELECT FROM provider.charges WHERE status = 'succeeded'
                            GROUP BY order_id HAVING count(*) > 1)
    off: at least 3
    on: exactly 0
