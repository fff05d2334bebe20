//! Reads back what an issuer stored, and trusts none of it unverified.

use rust_decimal::Decimal;

use super::{Bucket, Case, IssueError, Policy, Request};
use crate::{
    Decision, Key, Payment, Source, Status, Time, Trust, Verdict, Verifier,
    capsule::{
        bundle::{NO_PREVIOUS_EVENT, SignedEvent, strong_key},
        chain::verify_events,
        envelope::REQUEST,
        structure::Capsule,
    },
    json::Json,
};

/// A ledger's latest event. Its hash commits to every event before it.
#[derive(Clone, Debug, PartialEq)]
pub struct Head {
    /// Its place, from 1; 0 in an empty ledger.
    pub index: u64,
    /// Its hash.
    pub hash: String,
}

impl Default for Head {
    fn default() -> Self {
        Self { index: 0, hash: NO_PREVIOUS_EVENT.into() }
    }
}

/// A signed event, as a ledger stores it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LedgerEvent {
    /// Its place in the ledger, from 1.
    pub index: u64,
    /// Its hash.
    pub hash: String,
    /// The hash of the ledger's previous event.
    pub previous: String,
    /// Event, hash and signature, as canonical JSON.
    pub json: String,
}

impl LedgerEvent {
    fn of(signed: &SignedEvent<'_>) -> Self {
        Self {
            index: signed.event.ledger_index().unwrap_or_default(),
            hash: signed.event_hash.into(),
            previous: signed.event.ledger_prev().unwrap_or_default().into(),
            json: signed.normal_form().canonical(),
        }
    }
}

/// What a verified capsule says that its issuer's ledger must hold.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Booked {
    /// The payment's id.
    pub id: String,
    /// The summary.
    pub payment: Payment,
    /// The request.
    pub request: Request,
    /// The caller's name for the payment.
    pub idempotency_key: Option<String>,
    /// Its events.
    pub events: Vec<LedgerEvent>,
    /// What it adds to each bucket; nothing for a denial.
    pub spending: Vec<(Bucket, Decimal)>,
}

impl Key {
    /// Verifies a capsule that this key signed, and reads it for the ledger.
    pub fn inspect(self, capsule: &str) -> Result<Booked, IssueError> {
        let verifier = Verifier::new(Trust { expected: vec![self.into()], ..Trust::default() }, vec![]);
        let report = verifier.verify(&Source::from_text("", capsule));
        let refusal = || {
            let unpassed = report.checks.iter().find(|check| check.status != Status::Passed);
            IssueError::Unsound(format!(
                "the capsule does not verify: {}",
                unpassed.map_or(&report.reason, |it| &it.detail)
            ))
        };
        let payment =
            report.payment().filter(|_| report.verdict == Verdict::Verified).ok_or_else(refusal)?.clone();
        let json = Json::parse(capsule)?;
        let Capsule { request, policy: Some(policy), bundle: Some(bundle), .. } = Capsule::read(&json)?
        else {
            return Err(refusal());
        };
        let usd = request.usd().filter(|_| payment.decision == Decision::Allow);
        Ok(Booked {
            id: bundle.audit_event.event.subject_id.into(),
            request: Request::from_json(json.at(REQUEST).clone().into_owned())?,
            idempotency_key: json.text("/request/idempotency_key").map(Into::into),
            events: bundle.chain.iter().map(LedgerEvent::of).collect(),
            spending: policy
                .buckets(&request, payment.time)
                .into_iter()
                .filter_map(|it| Some((it, usd?)))
                .collect(),
            payment,
        })
    }
}

impl Case {
    /// Takes up a case that waits for a person, if `key` signed its events for this request and policy.
    /// It comes with those events, and the time of the first.
    pub fn resume(
        request: Request,
        policy: Policy,
        events: &[String],
        key: Key,
    ) -> Result<(Self, Vec<LedgerEvent>, Time), IssueError> {
        let chain = Json::Array(events.iter().map(|text| Json::parse(text)).collect::<Result<_, _>>()?);
        let signed: Vec<SignedEvent<'_>> = chain.typed("")?;
        verify_events(&signed, &strong_key(&key.to_string(), "")?, None, None)?;
        let [SignedEvent { event: first, .. }] = &signed[..] else {
            return Err(IssueError::Unsound("the payment has been decided".into()));
        };
        if first.payload_hash != request.hash || first.policy_hash != Some(policy.hash()) {
            return Err(IssueError::Unsound(
                "the stored request or policy is not the one that was signed".into(),
            ));
        }
        let owned = chain.items().iter().map(|event| event.clone().into_owned()).collect();
        let id = first.subject_id.into();
        let case =
            Self { id, request, policy, ens_name: None, idempotency_key: None, chain: owned, approved: None };
        Ok((case, signed.iter().map(LedgerEvent::of).collect(), first.ts))
    }
}
