//! How much input the verifier takes. Past a limit a file is `unreadable`, and the message names it.

const MIB: usize = 1 << 20;

/// Bytes in one proof, also once decompressed.
pub const PROOF_BYTES: usize = 64 * MIB;
/// Bytes in a file of many proofs: a ZIP, a JSON array or JSON Lines.
pub const CONTAINER_BYTES: usize = 256 * MIB;
/// Bytes that a ZIP may unpack to.
pub const UNPACKED_BYTES: usize = 512 * MIB;
/// Entries in a ZIP, a JSON array or JSON Lines.
pub const CONTAINER_ENTRIES: usize = 100_000;
/// Values in one JSON document. It bounds memory; 64 MiB of audit events hold about half as many.
pub const JSON_VALUES: usize = 4_000_000;
/// Bytes of text that the rules may read in one decision. It bounds the time of comparing long values over and over.
pub const RULE_TEXT_BYTES: usize = 2048 * MIB;
/// Nested parentheses and `not`s in a policy rule.
pub const RULE_DEPTH: usize = 64;
