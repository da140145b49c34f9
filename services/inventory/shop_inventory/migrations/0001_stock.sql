-- For each product: available + the units of held reservations = the sum of its adjustments.
CREATE TABLE stock (
    sku       text PRIMARY KEY,
    available integer NOT NULL CHECK (available >= 0)
) WITH (fillfactor = 50);

CREATE TABLE adjustments (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    sku     text NOT NULL,
    units   integer NOT NULL,
    made_at timestamptz NOT NULL DEFAULT now()
);

-- One row for each order ever heard of, so that a repeated or late call finds the first answer.
CREATE TABLE reservations (
    order_id  uuid PRIMARY KEY,
    state     text NOT NULL CHECK (state IN ('held', 'refused', 'released')),
    units     jsonb NOT NULL,  -- by SKU
    short_sku text NOT NULL DEFAULT ''
);
