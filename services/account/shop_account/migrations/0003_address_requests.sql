-- The saves and deletes of the last hour, so that a repeat of one is answered and not done again.
CREATE TABLE address_requests (
    id         uuid PRIMARY KEY,
    address_id uuid NOT NULL,
    made_at    timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX address_requests_age ON address_requests (made_at);
