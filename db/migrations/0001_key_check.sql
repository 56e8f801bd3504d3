-- One row: the salt of the master key, and a known text encrypted with it, to recognise the key by.
CREATE TABLE key_check (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    salt bytea NOT NULL,
    proof bytea NOT NULL
);
