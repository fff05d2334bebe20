-- One row. New events sign this name, so that a log can be followed across keys.
CREATE TABLE ledger (
    name TEXT NOT NULL
) STRICT;

-- An event with no payment is the ledger's own, such as a correction of its clock. Only such a one needs a signer.
CREATE TABLE events_with_own (
    ledger_index INTEGER PRIMARY KEY,
    payment INTEGER REFERENCES payments (number),
    hash TEXT NOT NULL,
    json TEXT NOT NULL,
    signer TEXT CHECK ((signer IS NULL) <> (payment IS NULL))
) STRICT;

INSERT INTO events_with_own SELECT ledger_index, payment, hash, json, NULL FROM events;
DROP TABLE events;
ALTER TABLE events_with_own RENAME TO events;
CREATE INDEX events_of_payment ON events (payment);

CREATE INDEX submitted_payments ON payments (number) WHERE execution = 'submitted';

-- An agent's all-time total at each time at which it grew. A rolling budget is the difference of two rows.
CREATE TABLE running (
    agent TEXT NOT NULL,
    unix_millis INTEGER NOT NULL,
    usd TEXT NOT NULL,
    PRIMARY KEY (agent, unix_millis)
) STRICT, WITHOUT ROWID;
