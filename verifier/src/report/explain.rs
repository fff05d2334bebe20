//! A capsule's policy and chain told at length, for the page.

use serde::{Deserialize, Serialize};

use super::verifier::{Checked, Derived};
use crate::{
    check::Check,
    formats::{evidence::Evidence, sbo3l::bundle::CHAIN},
    policy::{
        engine::amount_readings,
        explain::{CapUse, RuleTrace},
    },
    text::{abbreviate, clip},
    time::Time,
};

/// What a report leaves out for brevity.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    /// The policy, rule by rule.
    pub rules: Vec<RuleTrace>,
    /// The amount against each cap that applies.
    pub caps: Vec<CapUse>,
    /// The audit chain.
    pub chain: Vec<ChainEvent>,
    /// The place in `chain` of this proof's decision.
    pub decision: Option<usize>,
    /// The place in `chain` of the first event at fault.
    pub broken: Option<usize>,
    /// Whether the whole chain is verified.
    pub chain_holds: bool,
    /// The pointers of the values, or else of the blocks, that are at fault.
    pub at_fault: Vec<String>,
}

/// One link of the audit chain.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ChainEvent {
    /// Its type.
    pub kind: String,
    /// Its time.
    pub time: Time,
    /// The ends of its hash.
    pub hash: String,
}

impl Derived for Explanation {
    fn from_checked(checked: &Checked<'_>) -> Self {
        checked.evidence.as_ref().map_or_default(|evidence| Self::of(evidence))
    }
}

impl Explanation {
    fn of(evidence: &Evidence<'_>) -> Self {
        let faults = evidence.checks.iter().filter_map(Check::fault).map(|fault| fault.path.clone());
        let mut explanation =
            Self { at_fault: faults.filter(|path| !path.is_empty()).collect(), ..Self::default() };
        let Some(decision) = evidence.decision() else { return explanation };
        // A block is marked only where no value in it is known to be the edited one.
        explanation
            .at_fault
            .retain(|block| decision.edits.iter().all(|edit| !edit.pointer.starts_with(block)));
        explanation.at_fault.extend(decision.edits.iter().map(|edit| edit.pointer.clone()));
        if let Some(review) = decision.capsule.as_ref().and_then(|capsule| capsule.review()) {
            let caps = review.caps(decision.receipt.issued_at).unwrap_or_default();
            explanation.rules =
                review.trace(decision.amount_as_read.unwrap_or_else(|| amount_readings(review.request)[0]));
            explanation.caps = caps.iter().map(|cap| CapUse::new(cap, review.request, None)).collect();
        }
        if let Some(bundle) = decision.bundle() {
            let events = bundle.chain.iter().map(|signed| ChainEvent {
                kind: clip(signed.event.kind, 60),
                time: signed.event.ts,
                hash: abbreviate(&clip(signed.event_hash, 64)),
            });
            let event_at = |path: &String| path.split_once(CHAIN)?.1.split('/').nth(1)?.parse().ok();
            explanation.chain = events.collect();
            explanation.decision = bundle.decision_index();
            explanation.broken =
                explanation.at_fault.iter().find_map(event_at).filter(|_| !decision.chain_holds);
            explanation.chain_holds = decision.chain_holds;
        }
        explanation
    }
}
