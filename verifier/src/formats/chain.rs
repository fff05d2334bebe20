//! What the formats with logs of linked receipts share.

use std::collections::BTreeSet;

use super::Context;
use crate::check::{Check, CheckName, Requirement};

pub(super) const CHAIN: CheckName = CheckName::new("chain", "Chain");
pub(super) const BROKEN_LINK: Requirement = Requirement(
    "chain.broken_link",
    "An entry does not follow from the one before it: one was changed, removed or moved.",
);
pub(super) const TAIL_MAY_BE_CUT: &str =
    "Entries could have been cut from the end of this chain without a trace.";

/// A receipt's link to an earlier one cannot be checked on its own. In a list that may well hold that one, saying
/// nothing would let a broken chain pass line by line.
pub(super) fn unfollowed_link(is_linked: bool, context: &Context<'_>) -> Option<Check> {
    let remedy =
        "It is part of a chain, but stands among other proofs. Ask for the chain in a file of its own.";
    (context.source.origin.in_list && is_linked).then(|| CHAIN.lacking(remedy))
}

/// How many different signatures these are, so that a copy of a receipt does not count as another event.
pub(super) fn count_distinct(signatures: &[[u8; 64]], notes: &mut Vec<String>) -> usize {
    let distinct = signatures.iter().collect::<BTreeSet<_>>().len();
    if distinct < signatures.len() {
        notes.push(format!(
            "Copies of earlier receipts are not counted: there are {}.",
            signatures.len() - distinct
        ));
    }
    distinct
}
