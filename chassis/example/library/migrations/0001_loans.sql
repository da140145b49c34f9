CREATE TABLE loans (
    book   text PRIMARY KEY,
    reader text NOT NULL,
    due    date NOT NULL DEFAULT current_date + 14
);
