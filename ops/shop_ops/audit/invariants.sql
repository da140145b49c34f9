-- Each query lists what breaks one invariant. All run on one snapshot, and all hold at every
-- instant, so the shop may be under load. An order is settled when it has no `due_at`.
--
-- `unapplied` lists the events that a consumer has yet to receive, which must show no effect, and
-- those that a person discarded, whose effect is waived: they may have mended the data themselves.
-- `undelivered` and `letters` have the events of every type and every consumer. See events.py.

-- check: each paid order has exactly one charge of its total
SELECT format('order %s is %s at %s paisa, and the ledger has: %s',
              o.id, o.status, o.total, coalesce(c.listed, 'nothing'))
FROM "order".orders o
LEFT JOIN (SELECT order_id, count(*) AS charges, min(amount_minor) AS amount, min(status) AS status,
                  string_agg(status || ' ' || amount_minor, ', ') AS listed
           FROM provider.charges WHERE status IN ('succeeded', 'refunded') GROUP BY order_id) c
       ON c.order_id = o.id::text
WHERE NOT coalesce(CASE
    WHEN o.status = 'rejected' THEN c.charges IS NULL
    WHEN o.status = 'pending' AND c.charges IS NULL THEN true
    ELSE c.charges = 1 AND c.amount = o.total AND CASE
        WHEN o.status <> 'cancelled' THEN c.status = 'succeeded'
        ELSE c.status = 'refunded' OR o.due_at IS NOT NULL END
    END, false);

-- check: no charge lacks an order
SELECT format('%s paisa were charged for %s, which is no order', amount_minor, order_id)
FROM provider.charges c
WHERE status IN ('succeeded', 'refunded')
  AND NOT EXISTS (SELECT FROM "order".orders o WHERE o.id::text = c.order_id);

-- check: payment's records agree with the orders
SELECT format('order %s is %s at %s paisa, and payment has: %s',
              o.id, o.status, o.total, coalesce(p.status || ' ' || p.amount_minor, 'nothing'))
FROM "order".orders o LEFT JOIN payment.payments p ON p.order_id = o.id
WHERE o.due_at IS NULL AND o.status IN ('paid', 'shipped', 'cancelled')
  AND (p.status, p.amount_minor) IS DISTINCT FROM
      (CASE o.status WHEN 'cancelled' THEN 'refunded' ELSE 'succeeded' END, o.total);

-- check: each order's lines add up
SELECT format('the lines of order %s do not make its subtotal of %s paisa', id, subtotal)
FROM "order".orders
WHERE subtotal <> (SELECT sum(n * price) FROM unnest(quantities, unit_prices) AS line (n, price));

-- check: stock is conserved and never negative
SELECT format('%s has %s available and %s held, of %s stocked', sku,
              coalesce(available, 0), coalesce(held, 0), coalesce(stocked, 0))
FROM inventory.stock
FULL JOIN (SELECT sku, sum(units) AS stocked FROM inventory.adjustments GROUP BY sku) a USING (sku)
FULL JOIN (SELECT key AS sku, sum(value::int) AS held
           FROM inventory.reservations, jsonb_each_text(units)
           WHERE state = 'held' GROUP BY key) r USING (sku)
WHERE available < 0 OR coalesce(available, 0) + coalesce(held, 0) <> coalesce(stocked, 0);

-- check: paid orders hold their stock, and no others do
SELECT format('order %s is %s, and holds %s', coalesce(o.id, r.order_id),
              coalesce(o.status, 'unknown'), coalesce(r.units::text, 'nothing'))
FROM "order".orders o
FULL JOIN (SELECT * FROM inventory.reservations WHERE state = 'held') r ON r.order_id = o.id
WHERE o.due_at IS NULL AND o.status IS DISTINCT FROM 'pending'
  AND r.units IS DISTINCT FROM CASE WHEN o.status IN ('paid', 'shipped') THEN
      (SELECT jsonb_object_agg(sku, n) FROM unnest(o.skus, o.quantities) AS line (sku, n)) END;

-- check: paid orders hold their coupon, and no others do
SELECT format('order %s is %s, and holds %s', coalesce(o.id, h.order_id),
              coalesce(o.status, 'unknown'), coalesce(h.code, 'no coupon'))
FROM (SELECT * FROM "order".orders WHERE coupon <> '') o
FULL JOIN (SELECT * FROM pricing.coupon_holds WHERE held AND code <> '') h ON h.order_id = o.id
WHERE o.due_at IS NULL AND o.status IS DISTINCT FROM 'pending'
  AND h.code IS DISTINCT FROM CASE WHEN o.status IN ('paid', 'shipped') THEN o.coupon END;

-- check: each coupon's uses are counted rightly
SELECT format('coupon %s counts %s uses, and %s orders hold it', code, uses, coalesce(holds, 0))
FROM pricing.coupons
LEFT JOIN (SELECT code, count(*) AS holds FROM pricing.coupon_holds WHERE held GROUP BY code) h
USING (code)
WHERE uses <> coalesce(holds, 0);

-- check: no order is stuck
SELECT format('order %s has been %s since %s, and %s', id, status, placed_at,
              CASE WHEN due_at < now() + '1 minute' THEN 'should have expired'
                   ELSE 'no worker will take it' END)
FROM "order".orders, settings
WHERE due_at > now() + '1 minute'
   OR status = 'pending' AND (due_at IS NULL OR placed_at < now() - expire_after - interval '1 minute');

-- check: no refund or release is stuck
-- An order is rejected by the time that it expires, but may be cancelled at any age.
SELECT format('order %s is %s, and its %s has not finished since %s, after %s attempts', id, status,
              CASE status WHEN 'cancelled' THEN 'refund or release' ELSE 'release' END,
              coalesce(cancelled_at, placed_at), attempt)
FROM "order".orders, settings
WHERE status IN ('rejected', 'cancelled') AND due_at IS NOT NULL
  AND (coalesce(cancelled_at, placed_at) < now() - expire_after - interval '1 minute'
       OR attempt >= 1000);

-- check: each event reaches every subscriber
SELECT format('%s %s of %s has not reached %s', type, id, created_at, consumer)
FROM undelivered WHERE created_at < now() - interval '1 hour';

-- check: no event is a dead letter
SELECT format('%s could not apply %s %s: %s', consumer, type, event_id, error)
FROM letters WHERE NOT discarded;

-- check: each event made one notification
WITH due AS (
    SELECT id AS order_id, unnest(CASE
        WHEN status = 'paid' THEN '{paid}'
        WHEN status = 'shipped' THEN '{paid, shipped}'
        WHEN status = 'cancelled' AND due_at IS NULL THEN '{paid, refunded}'
        WHEN status = 'cancelled' THEN '{paid}'
        WHEN status = 'rejected' AND due_at IS NULL THEN '{rejected}' END::text[]) AS kind
    FROM "order".orders),
tally AS (
    SELECT order_id, kind, 1 AS due, 0 AS waived, 0 AS made FROM due
    UNION ALL SELECT id, kind, -(NOT discarded)::int, discarded::int, 0
              FROM unapplied JOIN "order".orders ON id::text = subject
              WHERE consumer = 'notification'
    UNION ALL SELECT order_id, kind, 0, 0, 1 FROM notification.messages WHERE order_id IS NOT NULL)
SELECT format('order %s has %s "%s" messages, not %s', order_id, sum(made), kind, sum(due))
FROM tally GROUP BY order_id, kind HAVING sum(made) NOT BETWEEN sum(due - waived) AND sum(due);

-- check: each e-mail was sent, or is still being tried
-- One that is given up is a dead letter. The mailer gives an address a day.
SELECT format('the "%s" e-mail of order %s was never sent', kind, order_id)
FROM notification.messages m
WHERE sent_at IS NULL
  AND NOT EXISTS (SELECT FROM notification.outgoing WHERE id = m.id)
  AND NOT EXISTS (SELECT FROM letters WHERE consumer = 'notification' AND event_id = m.id)
UNION ALL
SELECT format('the "%s" e-mail %s%s has been queued since %s',
              o.kind, id, ' of order ' || m.order_id, o.created_at)
FROM notification.outgoing o LEFT JOIN notification.messages m USING (id)
WHERE o.created_at < now() - interval '25 hours';

-- check: each password reset made one e-mail
-- A reset lasts 30 minutes. Those from before notification kept this table are left out.
SELECT format('reset %s made %s e-mails, not 1', r.id, count(n.event_id))
FROM account.resets r LEFT JOIN notification.resets n ON n.reset_id = r.id::text
WHERE r.expires_at > now()
  AND r.expires_at - interval '30 minutes' > (
      SELECT applied_at FROM notification.migrations WHERE name LIKE '%/0002_resets.sql')
  AND NOT EXISTS (SELECT FROM unapplied WHERE kind = 'reset' AND subject = r.id::text)
GROUP BY r.id HAVING count(n.event_id) <> 1;

-- check: each guest who signed in is known to review and notification
WITH adopted AS (
    SELECT DISTINCT consumer, placed_by AS guest_id, customer_id
    FROM "order".orders, unnest('{review, notification}'::text[]) AS consumer
    WHERE customer_id <> placed_by),
copied AS (
    SELECT 'review' AS consumer, guest_id, customer_id FROM review.adoptions
    UNION ALL SELECT 'notification', guest_id, customer_id FROM notification.adoptions)
SELECT format('%s does not know that guest %s became %s', consumer, guest_id, customer_id)
FROM adopted a
-- Notification keeps only the first account of a guest who signed in to two at once.
WHERE NOT EXISTS (SELECT FROM copied WHERE consumer = a.consumer AND guest_id = a.guest_id
                  AND (customer_id = a.customer_id OR consumer = 'notification'))
  AND NOT EXISTS (SELECT FROM unapplied WHERE consumer = a.consumer AND kind = 'adopted'
                  AND subject = a.guest_id::text)
UNION ALL
SELECT format('%s has guest %s as %s, and no order says so', consumer, guest_id, customer_id)
FROM (TABLE copied EXCEPT TABLE adopted);

-- check: each paid line is one purchase in review
WITH tally AS (
    SELECT id AS order_id, unnest(skus) AS sku, 1 AS due, (discarded IS TRUE)::int AS waived, 0 AS made
    FROM "order".orders
    LEFT JOIN (SELECT subject, bool_and(discarded) AS discarded FROM unapplied
               WHERE consumer = 'review' AND kind = 'paid' GROUP BY subject) u ON subject = id::text
    WHERE status IN ('paid', 'shipped', 'cancelled') AND discarded IS NOT false
    UNION ALL SELECT order_id, sku, 0, 0, 1 FROM review.purchases)
SELECT format('order %s has %s purchases of %s, not %s', order_id, sum(made), sku, sum(due))
FROM tally GROUP BY order_id, sku HAVING sum(made) NOT BETWEEN sum(due - waived) AND sum(due);

-- check: each paid line is counted once in catalog
WITH tally AS (
    SELECT unnest(skus) AS sku, unnest(quantities) AS due, discarded IS TRUE AS waived, 0 AS made
    FROM "order".orders
    LEFT JOIN (SELECT subject, bool_and(discarded) AS discarded FROM unapplied
               WHERE consumer = 'catalog' AND kind = 'paid' GROUP BY subject) u ON subject = id::text
    WHERE status IN ('paid', 'shipped', 'cancelled') AND discarded IS NOT false
    UNION ALL SELECT sku, 0, false, units FROM catalog.sales)
SELECT format('catalog counts %s sold of %s, not %s', sum(made), sku, sum(due))
FROM tally GROUP BY sku HAVING sum(made) NOT BETWEEN sum(due * (NOT waived)::int) AND sum(due);

-- check: catalog's copy of each price is the latest
SELECT format('%s costs %s paisa, and catalog has %s', sku, p.price_minor, c.price_minor)
FROM pricing.prices p FULL JOIN catalog.prices c USING (sku)
WHERE p.price_minor IS DISTINCT FROM c.price_minor
  AND NOT EXISTS (SELECT FROM unapplied WHERE consumer = 'catalog' AND kind = 'price'
                  AND subject = p.sku || ' v' || p.version);
