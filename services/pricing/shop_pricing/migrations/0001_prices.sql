CREATE TABLE prices (
    sku         text PRIMARY KEY,
    price_minor bigint NOT NULL CHECK (price_minor > 0),
    version     bigint NOT NULL DEFAULT 1
);

CREATE TABLE coupons (
    code               text PRIMARY KEY,
    percent_off        integer NOT NULL,
    amount_off_minor   bigint NOT NULL,
    min_subtotal_minor bigint NOT NULL,
    max_uses           integer,
    active             boolean NOT NULL,
    uses               integer NOT NULL DEFAULT 0 CHECK (uses >= 0)
);

-- An order holds a use while its row is `held` and has a code. A row that is not `held` bars its
-- order from holding one later.
CREATE TABLE coupon_holds (
    order_id uuid PRIMARY KEY,
    code     text REFERENCES coupons,
    held     boolean NOT NULL
);

-- Round figures for display. They follow no market.
CREATE TABLE currencies (
    code       text PRIMARY KEY,
    rate_minor bigint NOT NULL
);
INSERT INTO currencies VALUES ('USD', 12200), ('EUR', 14000), ('GBP', 16200), ('INR', 140);
