CREATE TABLE reviews (
    id          uuid PRIMARY KEY DEFAULT uuidv7(),
    sku         text NOT NULL,
    customer_id uuid NOT NULL,
    author      text NOT NULL,
    rating      integer NOT NULL CHECK (rating BETWEEN 1 AND 5),
    text        text NOT NULL,
    hidden      boolean NOT NULL DEFAULT false,
    written_at  timestamptz NOT NULL DEFAULT now(),
    position    bigserial UNIQUE,  -- rises with each writing, and is what cursors count by
    UNIQUE (customer_id, sku)
);

CREATE INDEX reviews_visible ON reviews (sku, position) WHERE NOT hidden;

-- Running totals over the visible reviews, so that reading a rating never counts them.
CREATE TABLE ratings (
    sku   text PRIMARY KEY,
    count integer NOT NULL,
    stars bigint NOT NULL
);

-- One row for each line of each paid order. It has no unique constraint, on purpose: the inbox
-- alone keeps an event from taking effect twice, and the audit can see whether it did.
CREATE TABLE purchases (
    order_id    uuid NOT NULL,
    customer_id uuid NOT NULL,  -- as the event named them, which may be a guest
    sku         text NOT NULL
);

CREATE INDEX purchases_by_customer ON purchases (customer_id, sku);

-- The guests that a customer once was.
CREATE TABLE adoptions (
    customer_id uuid,
    guest_id    uuid,
    PRIMARY KEY (customer_id, guest_id)
);
