-- A backup takes a new name when it is first written to, and its next event comes after this place.
ALTER TABLE ledger ADD COLUMN is_backup INTEGER NOT NULL DEFAULT 0;
ALTER TABLE ledger ADD COLUMN resumes_after INTEGER NOT NULL DEFAULT 0;

-- The payments that agents asked the gate for.
CREATE TABLE gated (
    payment INTEGER PRIMARY KEY REFERENCES payments (number),
    agent TEXT NOT NULL,
    idempotency_key TEXT NOT NULL,
    purchase_hash TEXT NOT NULL,
    has_go_ahead INTEGER NOT NULL DEFAULT 0,
    UNIQUE (agent, idempotency_key)
) STRICT;

-- The allows whose terms name a payer. A live signature waits here, since anyone who saw it could submit it.
CREATE TABLE authorizations (
    payment INTEGER PRIMARY KEY REFERENCES payments (number),
    nonce TEXT NOT NULL UNIQUE,
    is_open INTEGER NOT NULL DEFAULT 1,
    json TEXT
) STRICT;

CREATE INDEX open_authorizations ON authorizations (payment) WHERE is_open;
