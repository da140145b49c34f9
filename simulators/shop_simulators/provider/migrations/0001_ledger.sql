CREATE TABLE charges (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    idempotency_key text UNIQUE,  -- a request without one always makes a new charge
    order_id        text NOT NULL,
    amount_minor    bigint NOT NULL CHECK (amount_minor >= 0),
    status          text NOT NULL CHECK (status IN ('succeeded', 'declined', 'voided', 'refunded')),
    created_at      timestamptz NOT NULL DEFAULT now()
);
