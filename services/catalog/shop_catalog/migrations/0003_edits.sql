-- Fencing tokens for edits of products.
CREATE SEQUENCE edit_numbers;

-- Not unique: products whose SKUs differ only in case could once be made, and they stay.
CREATE INDEX products_by_folded_sku ON products (lower(sku));

-- For each product that did not exist, its first spelling and the last edit to begin creating it.
CREATE TABLE sku_claims (
    folded_sku text COLLATE "C" PRIMARY KEY,
    sku        text COLLATE "C" NOT NULL,
    edit       bigint NOT NULL
);

-- The last edit that wrote each field, so that edits of different fields do not fence each other.
CREATE TABLE last_edits (
    sku      text COLLATE "C" PRIMARY KEY,
    by_field jsonb NOT NULL
);
