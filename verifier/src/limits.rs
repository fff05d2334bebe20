//! How much input the verifier takes. Past a limit a file is `unreadable`, and the message names it.

const MIB: usize = 1 << 20;

/// Bytes in one proof, also once decompressed.
pub const PROOF_BYTES: usize = 64 * MIB;
/// Bytes in a file of many proofs: a JSON array or JSON Lines.
pub const CONTAINER_BYTES: usize = 256 * MIB;
/// Bytes in a ZIP. A statement of 100,000 payments fits.
pub const ZIP_BYTES: usize = 512 * MIB;
/// How many times its own size a large ZIP may unpack to. Capsules pack to about a quarter.
pub const UNPACKED_RATIO: u64 = 7;
/// Bytes that any ZIP may unpack to.
pub const UNPACKED_BYTES: usize = 512 * MIB;
/// Bytes in a ZIP and in one of its files, together. Both are in memory at once.
pub const OPEN_ZIP_BYTES: usize = 288 * MIB;
/// Bytes that one file of a ZIP may have, however large the ZIP is.
pub const ZIP_ENTRY_BYTES: usize = 48 * MIB;
/// Entries in a ZIP.
pub const ZIP_ENTRIES: usize = 200_000;
/// Entries in a JSON array or JSON Lines.
pub const CONTAINER_ENTRIES: usize = 100_000;
/// Bytes in the files of one set that wait for each other: policies, bundles and the proofs that need them.
pub const HELD_BYTES: usize = 128 * MIB;
/// Values in one proof and the files that go with it. It bounds memory; 64 MiB of audit events hold 2 million.
pub const JSON_VALUES: usize = 2_200_000;
/// Values in one audit event. Its metadata is copied to be hashed.
pub const EVENT_VALUES: usize = 10_000;
/// Bytes of text that the rules may read in one decision. It bounds the time of comparing long values over and over.
pub const RULE_TEXT_BYTES: usize = 2048 * MIB;
/// Nested parentheses and `not`s in a policy rule.
pub const RULE_DEPTH: usize = 64;
