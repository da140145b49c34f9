-- What the provider has answered. A charge whose answer was lost has no row until it is asked again.
CREATE TABLE payments (
    order_id     uuid PRIMARY KEY,
    amount_minor bigint NOT NULL,
    status       text NOT NULL CHECK (status IN ('succeeded', 'declined', 'voided', 'refunded')),
    updated_at   timestamptz NOT NULL DEFAULT now()
);
