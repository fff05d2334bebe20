CREATE TABLE policies (
    hash TEXT PRIMARY KEY,
    json TEXT NOT NULL
) STRICT;

CREATE TABLE payments (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    nonce TEXT NOT NULL UNIQUE,
    idempotency_key TEXT UNIQUE,
    -- The request's hash before a missing nonce or expiry was filled in.
    submitted_hash TEXT NOT NULL,
    request TEXT NOT NULL,
    policy_hash TEXT NOT NULL REFERENCES policies (hash),
    -- Where approval looks for the policy in force. Null for the one in CAPSULE_HOME.
    policy_path TEXT,
    ens_name TEXT,
    signer TEXT NOT NULL,
    outcome TEXT NOT NULL CHECK (outcome IN ('allow', 'deny', 'requires_human')),
    time TEXT NOT NULL,
    execution TEXT,
    -- The confirmed transfer. One transfer confirms one payment.
    transfer TEXT UNIQUE,
    capsule TEXT CHECK ((capsule IS NULL) = (outcome = 'requires_human'))
) STRICT;

CREATE INDEX pending_payments ON payments (number) WHERE outcome = 'requires_human';

CREATE TABLE events (
    ledger_index INTEGER PRIMARY KEY,
    payment INTEGER NOT NULL REFERENCES payments (number),
    hash TEXT NOT NULL,
    json TEXT NOT NULL
) STRICT;

CREATE INDEX events_of_payment ON events (payment);

-- Running totals, as decimal text, so that a decision never has to add up the past.
CREATE TABLE spending (
    agent TEXT NOT NULL,
    scope TEXT NOT NULL,
    bucket TEXT NOT NULL,
    usd TEXT NOT NULL,
    PRIMARY KEY (agent, scope, bucket)
) STRICT, WITHOUT ROWID;
