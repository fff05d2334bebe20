//! What an audit keeps of one capsule or bare bundle.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::{
    check::{Concern, Status},
    crypto::from_hex,
    formats::{
        evidence::Evidence,
        sbo3l::{
            bundle::{Bundle, CLOCK_CORRECTED, Event, POLICY_DECIDED},
            execution::Paid,
            metadata::accepted_total,
            structure::Capsule,
            version::Version,
        },
    },
    key::Key,
    policy::{Decision, budget::Cap, spending::Spend},
    time::Time,
    trust::{Holder, Trust},
};

pub(super) type Hash = [u8; 32];

/// A place in an issuer's log. The two ways of counting are not comparable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Counting {
    Seq,
    Ledger,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct PlacedEvent {
    pub counting: Counting,
    pub place: u64,
    pub hash: Hash,
    /// What it says the ledger's previous event is.
    pub ledger_prev: Option<Hash>,
    pub time: Time,
    pub is_decision: bool,
    /// The latest correction of the clock that it is, or knows of.
    pub clock_corrected_at: Option<Time>,
}

impl PlacedEvent {
    fn of(event: &Event<'_>, hash: &str) -> Self {
        Self {
            counting: if event.ledger_index().is_some() { Counting::Ledger } else { Counting::Seq },
            place: event.ledger_index().unwrap_or(event.seq),
            hash: from_hex(hash).unwrap_or_default(),
            ledger_prev: event.ledger_prev().map(|hash| from_hex(hash).unwrap_or_default()),
            time: event.ts,
            is_decision: event.kind == POLICY_DECIDED,
            clock_corrected_at: event
                .clock_corrected_at()
                .or((event.kind == CLOCK_CORRECTED).then_some(event.ts)),
        }
    }
}

/// What only a capsule shows, since a bare bundle has no request.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Requested {
    pub nonce: String,
    /// Of an allow. An amount that is too large for a decimal stands as the largest.
    pub spend: Option<Spend>,
    /// The caps that add up, each with the total that a person accepted beyond it.
    pub caps: Vec<(Cap, Option<Decimal>)>,
    /// What was paid beyond the allow.
    pub excess: Option<Spend>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    pub receipt_key: Key,
    pub audit_key: Key,
    pub holder: Option<Holder>,
    /// The names that its events give their ledger.
    pub ledgers: Vec<String>,
    pub events: Vec<PlacedEvent>,
    pub decision: PlacedEvent,
    pub version: Version,
    pub requested: Option<Requested>,
}

impl Entry {
    /// `None` unless its issuer certainly signed all of it. One that fails only replay was signed all the same.
    pub fn of(evidence: &Evidence<'_>, trust: &Trust) -> Option<Self> {
        let is_genuine = evidence.checks.iter().all(|check| match check.concern {
            Concern::Format => check.status == Status::Passed,
            Concern::Policy => check.status != Status::Skipped,
            Concern::Signer => check.status != Status::Failed,
        });
        let decision = evidence.decision().filter(|_| is_genuine)?;
        let (bundle, &[receipt_key, audit_key]) = (decision.bundle()?, &decision.keys[..]) else {
            return None;
        };
        let mut ledgers: Vec<String> =
            bundle.chain.iter().filter_map(|it| it.event.ledger()).map(Into::into).collect();
        ledgers.dedup();
        let paid = decision.capsule.as_ref().zip(decision.history.last()).and_then(
            |(capsule, (time, execution))| {
                Some((*time, Paid::of(execution, &capsule.request, capsule.policy.as_ref())?))
            },
        );
        Some(Self {
            holder: trust.holder_of(&decision.keys),
            events: bundle
                .chain
                .iter()
                .map(|signed| PlacedEvent::of(&signed.event, signed.event_hash))
                .collect(),
            decision: PlacedEvent::of(&bundle.audit_event.event, bundle.audit_event.event_hash),
            version: Version::of(bundle),
            requested: decision.capsule.as_ref().and_then(|capsule| Requested::of(capsule, bundle, paid)),
            receipt_key,
            audit_key,
            ledgers,
        })
    }
}

impl Requested {
    fn of(capsule: &Capsule<'_>, bundle: &Bundle<'_>, paid: Option<(Time, Paid)>) -> Option<Self> {
        let (review, request, time) = (capsule.review()?, &capsule.request, bundle.receipt.issued_at);
        let is_allowed = bundle.receipt.decision == Decision::Allow;
        let caps =
            review.caps(time).unwrap_or_default().into_iter().filter(|cap| is_allowed && cap.is_cumulative());
        let with_accepted = |cap: Cap| {
            let accepted = bundle.human_answer().and_then(|approval| accepted_total(approval, &cap));
            (cap, accepted)
        };
        Some(Self {
            nonce: request.nonce.to_string(),
            spend: is_allowed.then(|| review.spend(request.usd().unwrap_or(Decimal::MAX), time)),
            caps: caps.map(with_accepted).collect(),
            excess: paid.and_then(|(time, paid)| Some(review.spend(paid.excess_over(request.usd())?, time))),
        })
    }
}
