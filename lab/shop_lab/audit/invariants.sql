-- Each query lists what breaks one invariant. All run on one snapshot, and all hold at every
-- instant, so the shop may be under load. An order is settled when it has no `due_at`.
-- `in_flight` lists the events that a consumer has yet to receive.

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
    SELECT order_id, kind, 1 AS due, 0 AS made FROM due
    UNION ALL SELECT subject::uuid, kind, -1, 0 FROM in_flight WHERE consumer = 'notification'
    UNION ALL SELECT order_id, kind, 0, 1 FROM notification.messages WHERE order_id IS NOT NULL)
SELECT format('order %s has %s "%s" messages, not %s', order_id, sum(made), kind, sum(due))
FROM tally GROUP BY order_id, kind HAVING sum(made) <> sum(due);

-- check: each paid line is one purchase in review
WITH tally AS (
    SELECT id AS order_id, unnest(skus) AS sku, 1 AS due, 0 AS made FROM "order".orders o
    WHERE status IN ('paid', 'shipped', 'cancelled')
      AND NOT EXISTS (SELECT FROM in_flight WHERE consumer = 'review' AND subject = o.id::text)
    UNION ALL SELECT order_id, sku, 0, 1 FROM review.purchases)
SELECT format('order %s has %s purchases of %s, not %s', order_id, sum(made), sku, sum(due))
FROM tally GROUP BY order_id, sku HAVING sum(made) <> sum(due);

-- check: each paid line is counted once in catalog
WITH tally AS (
    SELECT unnest(skus) AS sku, unnest(quantities) AS due, 0 AS made FROM "order".orders o
    WHERE status IN ('paid', 'shipped', 'cancelled')
      AND NOT EXISTS (SELECT FROM in_flight WHERE consumer = 'catalog' AND subject = o.id::text)
    UNION ALL SELECT sku, 0, units FROM catalog.sales)
SELECT format('catalog counts %s sold of %s, not %s', sum(made), sku, sum(due))
FROM tally GROUP BY sku HAVING sum(made) <> sum(due);

-- check: catalog's copy of each price is the latest
SELECT format('%s costs %s paisa, and catalog has %s', sku, p.price_minor, c.price_minor)
FROM pricing.prices p FULL JOIN catalog.prices c USING (sku)
WHERE p.price_minor IS DISTINCT FROM c.price_minor
  AND NOT EXISTS (SELECT FROM in_flight WHERE kind = 'price' AND subject = sku);
