CREATE TABLE accounts (
    id            uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    email         text NOT NULL UNIQUE CHECK (email = lower(email)),
    name          text NOT NULL,
    password_hash text NOT NULL,
    staff         boolean NOT NULL DEFAULT false,
    created_at    timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE addresses (
    id         uuid PRIMARY KEY DEFAULT uuidv7(),
    account_id uuid NOT NULL REFERENCES accounts,
    text       text NOT NULL
);
CREATE INDEX addresses_of_account ON addresses (account_id, id);

CREATE TABLE resets (
    id           uuid PRIMARY KEY,
    account_id   uuid NOT NULL REFERENCES accounts,
    token_digest bytea NOT NULL UNIQUE,
    expires_at   timestamptz NOT NULL
);
CREATE INDEX resets_of_account ON resets (account_id);
CREATE INDEX resets_expiry ON resets (expires_at);

-- By e-mail address, whether or not it has an account. See throttle.py.
CREATE TABLE throttles (
    action   text,
    email    text,
    empty_at timestamptz NOT NULL,
    PRIMARY KEY (action, email)
);
CREATE INDEX throttles_expiry ON throttles (empty_at);
