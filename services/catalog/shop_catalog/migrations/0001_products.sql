CREATE TABLE categories (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key     text NOT NULL UNIQUE,  -- the name, whatever its case and Unicode form
    slug    text NOT NULL UNIQUE,
    name    text NOT NULL,
    name_bn text NOT NULL DEFAULT '',
    terms   tsvector NOT NULL DEFAULT ''
);

CREATE INDEX categories_by_term ON categories USING gin (terms) WITH (fastupdate = off);

CREATE TABLE products (
    id             bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    sku            text COLLATE "C" NOT NULL UNIQUE,
    name           text NOT NULL,
    name_bn        text NOT NULL,
    category_id    bigint REFERENCES categories,
    description    text NOT NULL,
    description_bn text NOT NULL,
    picture        text NOT NULL
);

-- What a search filters and sorts a product by, apart from the texts that it shows.
CREATE TABLE listings (
    id          bigint PRIMARY KEY,  -- the product's
    category_id bigint,
    price_minor bigint NOT NULL,     -- 0 until pricing has told us
    name_length integer NOT NULL,
    name_key    text COLLATE "C" NOT NULL,
    terms       tsvector NOT NULL
);

CREATE INDEX listings_by_name ON listings (name_key, id);
CREATE INDEX listings_by_price ON listings (price_minor, id);
CREATE INDEX listings_by_name_length ON listings (name_length, id);
CREATE INDEX listings_in_category ON listings (category_id, id) INCLUDE (price_minor);
CREATE INDEX listings_in_category_by_name ON listings (category_id, name_key, id)
    INCLUDE (price_minor);
CREATE INDEX listings_in_category_by_price ON listings (category_id, price_minor, id);
-- Every search reads the whole list of pending entries, so it is kept short (in kB).
CREATE INDEX listings_by_term ON listings USING gin (terms) WITH (gin_pending_list_limit = 512);

-- A word, and the word without each one of its letters. Words one typo apart share one of these.
CREATE FUNCTION clippings(word text) RETURNS text[] IMMUTABLE LANGUAGE sql
RETURN ARRAY(SELECT left(word, n) || substr(word, n + 2) FROM generate_series(0, length(word)) n);

-- Every word that the catalog has used, to correct spelling by.
CREATE TABLE vocabulary (word text COLLATE "C" PRIMARY KEY);

CREATE INDEX vocabulary_by_clipping ON vocabulary USING gin (clippings(word))
    WITH (gin_pending_list_limit = 256);
CREATE INDEX vocabulary_by_trigram ON vocabulary USING gin ((word COLLATE "default") gin_trgm_ops)
    WITH (gin_pending_list_limit = 256);

-- A copy of pricing's, to filter and sort by. A price may be here before its product is.
CREATE TABLE prices (
    sku         text COLLATE "C" PRIMARY KEY,
    price_minor bigint NOT NULL,
    version     bigint NOT NULL
);

-- A plain sum over paid orders, so the audit would see an event that took effect twice.
CREATE TABLE sales (
    sku   text COLLATE "C" PRIMARY KEY,
    units bigint NOT NULL
) WITH (fillfactor = 70);

-- How many paid orders held both products. Each pair is here both ways round.
CREATE TABLE pairs (
    sku    text COLLATE "C",
    other  text COLLATE "C",
    orders bigint NOT NULL,
    PRIMARY KEY (sku, other)
);

CREATE INDEX pairs_by_orders ON pairs (sku, orders DESC, other);
