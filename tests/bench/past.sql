-- Paid orders numbered from :first to :last, whole in every schema, so that the audit passes.
-- A tenth belong to one customer, and every other customer has ten.
SET session_replication_role = replica;

CREATE TEMP TABLE past AS
SELECT uuidv7() AS id, n, 'BENCH-' || n % :products AS sku,
       CASE WHEN n % 10 = 0 THEN ':regular' ELSE lpad(to_hex(n / 11), 32, '0') END::uuid AS who
FROM generate_series(:first, :last) AS n;

INSERT INTO "order".orders (
    id, customer_id, placed_by, idempotency_key, fingerprint, traceparent, skus, quantities,
    unit_prices, email, address, card, coupon, language, status,
    subtotal, discount, vat, delivery, total)
SELECT id, who, who, lpad(n::text, 9, '0'), '', '', ARRAY[sku], '{1}', '{10000}',
       'shopper@example.com', 'House 12, Road 5, Dhanmondi, Dhaka', 'tok_ok', '', 'en', 'paid',
       10000, 0, 1000, 6000, 17000
FROM past;

INSERT INTO provider.charges (idempotency_key, order_id, amount_minor, status)
SELECT id, id, 17000, 'succeeded' FROM past;
INSERT INTO payment.payments SELECT id, 17000, 'succeeded' FROM past;
INSERT INTO inventory.reservations SELECT id, 'held', jsonb_build_object(sku, 1) FROM past;
INSERT INTO inventory.adjustments (sku, units) SELECT sku, count(*) FROM past GROUP BY sku;
INSERT INTO review.purchases SELECT id, who, sku FROM past;
INSERT INTO notification.messages (customer_id, order_id, kind, subject, body, created_at, sent_at)
SELECT who, id, 'paid', 'Your order is confirmed', 'Thank you.', now(), now() FROM past;
INSERT INTO catalog.sales SELECT sku, count(*) FROM past GROUP BY sku
ON CONFLICT (sku) DO UPDATE SET units = sales.units + excluded.units;

DROP TABLE past;
