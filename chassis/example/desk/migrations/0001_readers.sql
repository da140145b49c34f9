CREATE TABLE readers (name text PRIMARY KEY, books integer NOT NULL);
