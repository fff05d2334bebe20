//! What an audit keeps of one capsule, bare bundle or statement.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::{
    Address,
    check::{Concern, Status},
    crypto::{Sha256, from_hex},
    formats::{
        evidence::Evidence,
        sbo3l::{
            SignedDecision,
            bundle::{Bundle, CLOCK_CORRECTED, Event, POLICY_DECIDED, REQUEST_RECEIVED, SignedEvent},
            execution::Execution,
            metadata::accepted_total,
            structure::Capsule,
            version::Version,
        },
        statement::{
            SignedStatement,
            model::{Amounts, Statement},
        },
    },
    key::Key,
    policy::{Decision, budget::Cap, spending::Spend},
    time::Time,
    trust::{ExactVersion, Holder, Trust},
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
    /// Of a capsule's event: whether that capsule is sealed and tells all that the event does.
    pub is_accounted_for: bool,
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
            is_accounted_for: false,
            clock_corrected_at: event
                .clock_corrected_at()
                .or((event.kind == CLOCK_CORRECTED).then_some(event.ts)),
        }
    }
}

/// What only a capsule shows, since a bare bundle has no request.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Requested {
    pub receipt_hash: Sha256,
    pub amounts: Amounts,
    pub nonce: String,
    pub recipient: Option<Address>,
    /// The one that confirms it.
    pub transfer: Option<String>,
    /// The hash of its latest execution event.
    pub executed_in: Option<Hash>,
    /// Whether it is confirmed or has failed.
    pub has_ended: bool,
    /// Of an allow. An amount that is too large for a decimal stands as the largest.
    pub spend: Option<Spend>,
    /// The caps that replay has not settled, each with the total that a person accepted beyond it.
    pub caps: Vec<(Cap, Option<Decimal>)>,
    /// What was paid beyond the allow.
    pub excess: Option<Spend>,
}

/// What only a statement shows.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Stated {
    pub statement: Statement,
    /// For each of its events, unless that is the ledger's own.
    pub subjects: Vec<Option<About>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct About {
    pub payment: String,
    pub is_request: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    pub receipt_key: Key,
    pub audit_key: Key,
    pub holder: Option<Holder>,
    /// If its keys are expected: the keys that stand for their signers.
    pub expected_signers: Option<(Key, Key)>,
    /// If its key is revoked: the keys that can vouch for it.
    pub successors: Option<Vec<Key>>,
    /// The names that its events give their ledger.
    pub ledgers: Vec<String>,
    pub events: Vec<PlacedEvent>,
    /// Of a capsule or bundle: its decision event, and which version it is.
    pub decided: Option<(PlacedEvent, Version)>,
    pub requested: Option<Requested>,
    pub stated: Option<Box<Stated>>,
}

impl Entry {
    /// `None` unless its key certainly signed all of it. One that fails only replay was signed all the same.
    pub fn of(evidence: &Evidence<'_>, trust: &Trust) -> Option<Self> {
        let is_genuine = evidence.checks.iter().all(|check| match check.concern {
            Concern::Format => check.status == Status::Passed,
            Concern::Policy => check.status != Status::Skipped,
            Concern::Signer => check.status != Status::Failed,
        });
        match (evidence.decision(), evidence.statement()) {
            (Some(decision), _) if is_genuine => Self::of_decision(decision, trust),
            (_, Some(signed)) if is_genuine && !trust.is_revoked(signed.key) => {
                Some(Self::of_statement(signed, trust))
            }
            _ => None,
        }
    }

    fn of_decision(decision: &SignedDecision<'_>, trust: &Trust) -> Option<Self> {
        let (bundle, &[receipt_key, audit_key]) = (decision.bundle()?, &decision.keys[..]) else {
            return None;
        };
        let mut ledgers: Vec<String> =
            bundle.chain.iter().filter_map(|it| it.event.ledger()).map(Into::into).collect();
        ledgers.dedup();
        let is_revoked = decision.voucher.is_none() && decision.keys.iter().any(|key| trust.is_revoked(*key));
        let is_sealed = bundle.is_sealed();
        // Only a seal makes a statement's two hashes fix the whole capsule.
        let successors = || if is_sealed { trust.successors(receipt_key) } else { vec![] };
        let decided = PlacedEvent::of(&bundle.audit_event.event, bundle.audit_event.event_hash);
        let placed = |SignedEvent { event, event_hash, .. }: &SignedEvent<'_>| {
            let is_of_request = event.payload_hash == bundle.receipt.request_hash;
            // An event that does not say what was decided would fit a second receipt as well.
            let is_its_decision =
                event.id == bundle.receipt.audit_event_id && event.metadata.get("decision").is_some();
            let is_accounted_for =
                is_sealed && is_of_request && (event.kind != POLICY_DECIDED || is_its_decision);
            PlacedEvent { is_accounted_for, ..PlacedEvent::of(event, event_hash) }
        };
        let holder = decision.voucher.clone().or_else(|| trust.holder_of(&decision.keys));
        Some(Self {
            holder: holder.map(|holder| trust.issuer_behind(holder)),
            expected_signers: trust.expected_signer(receipt_key).zip(trust.expected_signer(audit_key)),
            successors: is_revoked.then(successors),
            events: bundle.chain.iter().map(placed).collect(),
            decided: Some((decided, Version::of(bundle))),
            requested: decision
                .capsule
                .as_ref()
                .and_then(|it| Requested::of(it, bundle, decision.history.last())),
            stated: None,
            receipt_key,
            audit_key,
            ledgers,
        })
    }

    fn of_statement(signed: &SignedStatement<'_>, trust: &Trust) -> Self {
        let about = |event: &Event<'_>| {
            let is_execution = event.metadata.get("execution_state").is_some();
            let is_ledgers_own =
                Some(event.subject_id) == event.ledger() && event.kind != POLICY_DECIDED && !is_execution;
            (!is_ledgers_own).then(|| About {
                payment: event.subject_id.into(),
                is_request: event.kind == REQUEST_RECEIVED && !is_execution,
            })
        };
        let subjects = signed.events.iter().map(|signed| about(&signed.event)).collect();
        Self {
            receipt_key: signed.key,
            audit_key: signed.key,
            holder: trust.holder_of(&[signed.key]).map(|holder| trust.issuer_behind(holder)),
            expected_signers: trust.expected_signer(signed.key).map(|signer| (signer, signer)),
            successors: None,
            ledgers: vec![signed.statement.ledger.clone()],
            events: signed
                .events
                .iter()
                .map(|signed| PlacedEvent::of(&signed.event, signed.event_hash))
                .collect(),
            decided: None,
            requested: None,
            stated: Some(Box::new(Stated { statement: signed.statement.clone(), subjects })),
        }
    }

    pub fn exact_version(&self) -> Option<ExactVersion> {
        Some((self.requested.as_ref()?.receipt_hash, Sha256(self.events.last()?.hash)))
    }
}

impl Requested {
    fn of(capsule: &Capsule<'_>, bundle: &Bundle<'_>, latest: Option<&(Time, Execution)>) -> Option<Self> {
        let amounts = Amounts::of(capsule, bundle.audit_event.event.ts, latest);
        let review = capsule.review()?;
        let request = &capsule.request;
        let time = bundle.receipt.issued_at;
        let is_allowed = bundle.receipt.decision == Decision::Allow;
        let mut caps = review.caps(time).unwrap_or_default();
        caps.retain(Cap::is_cumulative);
        // The reference's rules ignore some budgets, but the reference writes no ledger places either.
        let is_of_our_ledger = bundle.audit_event.event.ledger_index().is_some();
        let spend = |usd, time| {
            if is_of_our_ledger { review.spend_by_any_rules(usd, time) } else { review.spend(usd, time) }
        };
        if is_of_our_ledger {
            caps.extend(review.ignored_caps(time));
        }
        let caps = caps.into_iter().filter(|_| is_allowed);
        let with_accepted = |cap: Cap| {
            let accepted = bundle.human_answer().and_then(|approval| accepted_total(approval, &cap));
            (cap, accepted)
        };
        let executed = bundle.chain.iter().rfind(|signed| bundle.is_execution(&signed.event));
        Some(Self {
            executed_in: executed.and_then(|signed| from_hex(signed.event_hash)),
            receipt_hash: bundle.receipt.hash(),
            amounts,
            nonce: request.nonce.to_string(),
            recipient: request.to.recipient,
            transfer: latest.and_then(|(_, execution)| execution.transfer_id()),
            has_ended: latest.is_some_and(|(_, execution)| execution.state.is_ending()),
            spend: is_allowed.then(|| spend(amounts.usd, time)),
            caps: caps.map(with_accepted).collect(),
            excess: amounts.paid.and_then(|(time, paid)| Some(spend(paid.excess_over(request.usd())?, time))),
        })
    }
}
