-- This table is also the queue: a row has work left for as long as it has a `due_at`.
CREATE TABLE orders (
    id                uuid PRIMARY KEY DEFAULT uuidv7(),
    customer_id       uuid NOT NULL,   -- changes when a guest signs in
    placed_by         uuid NOT NULL,   -- never changes
    idempotency_key   text NOT NULL,
    fingerprint       bytea NOT NULL,  -- of the request, to tell a replay from a reused key
    placed_at         timestamptz NOT NULL DEFAULT now(),
    traceparent       text NOT NULL,

    skus              text[] NOT NULL,
    quantities        integer[] NOT NULL,
    email             text NOT NULL,
    address           text NOT NULL,
    card              text NOT NULL,
    coupon            text NOT NULL,
    expected_total    bigint,
    language          text NOT NULL,

    -- The quote, in paisa. It is written once.
    unit_prices       bigint[],
    subtotal          bigint,
    discount          bigint,
    vat               bigint,
    delivery          bigint,
    total             bigint CHECK (total = subtotal - discount + vat + delivery),

    status            text NOT NULL
                      CHECK (status IN ('pending', 'paid', 'rejected', 'shipped', 'cancelled')),
    rejection_cause   text,
    rejection_message text,
    reserved          boolean NOT NULL DEFAULT false,  -- known to be; only saves a later attempt a call

    due_at            timestamptz,                 -- a lease is a `due_at` in the future
    attempt           integer NOT NULL DEFAULT 0,  -- rises with each lease, and fences the last holder

    UNIQUE (placed_by, idempotency_key)
) WITH (fillfactor = 80, autovacuum_vacuum_scale_factor = 0.02);

CREATE INDEX orders_due ON orders (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX orders_by_customer ON orders (customer_id, id);
CREATE INDEX orders_by_status ON orders (status, id);
