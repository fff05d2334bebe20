//! Reads back what an issuer stored, and trusts none of it unverified.
//!
//! Only signatures, seal and chain count here. A decision that replay now faults is still in the ledger.

use std::collections::BTreeMap;

use super::{
    Case, IssueError, Policy, Request,
    head::LedgerEvent,
    progress::{NamedBy, OperatorsPart, transactions_in},
};
use crate::{
    Authorization, Decision, Execution, Key, Terms, Time,
    crypto::Sha256,
    formats::sbo3l::{
        authentic,
        bundle::{SignedEvent, strong_key},
        chain::verify_events,
        envelope::REQUEST,
        execution,
    },
    formats::statement::model::Amounts,
    json::Json,
    policy::spending::Spend,
};

/// What a genuine capsule says that its issuer's ledger must hold.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Booked {
    /// The payment's id.
    pub id: String,
    /// What was decided.
    pub decision: Decision,
    /// When.
    pub time: Time,
    /// The request.
    pub request: Request,
    /// The hash of the policy.
    pub policy_hash: String,
    /// The caller's name for the payment.
    pub idempotency_key: Option<String>,
    /// What may be paid, if the decision signs that.
    pub terms: Option<Terms>,
    /// The latest execution event.
    pub execution: Option<Execution>,
    /// What the operator has done about paying it.
    pub operator: OperatorsPart,
    /// Each transaction that any of its events names.
    pub transactions: BTreeMap<String, NamedBy>,
    /// The SHA-256 of the canonical signed receipt.
    pub receipt_hash: [u8; 32],
    /// Its events.
    pub events: Vec<LedgerEvent>,
    /// What it counts against the budgets, each with the place of the event at which it does.
    pub spends: Vec<(u64, Spend)>,
    pub(super) amounts: Amounts,
}

impl Booked {
    /// Whether it is confirmed or has failed.
    pub fn has_ended(&self) -> bool {
        self.execution.as_ref().is_some_and(|latest| latest.state.is_ending())
    }

    /// Whether the operator has begun to pay it, so that the agent must not.
    pub fn is_taken_over(&self) -> bool {
        self.operator != OperatorsPart::None
    }

    /// Whether the operator has ever named this transaction for it.
    pub fn has_operator_named(&self, transaction: &str) -> bool {
        self.transactions.get(transaction) == Some(&NamedBy::Operator)
    }

    /// Verifies that the payer signed exactly these terms, with the receipt's hash as the nonce.
    pub fn require_authorized(&self, authorization: &Authorization) -> Result<(), IssueError> {
        Ok(authorization.require_by_payer(self.terms.as_ref(), Sha256(self.receipt_hash))?)
    }
}

impl Key {
    /// Verifies that this key signed and sealed a capsule, and reads it for the ledger.
    pub fn inspect(self, capsule: &str) -> Result<Booked, IssueError> {
        let json = Json::parse(capsule)?;
        let unsound =
            |fault| IssueError::Unsound(format!("the capsule does not verify: {}", IssueError::from(fault)));
        let capsule = authentic::read(&json, self).map_err(unsound)?;
        let (Some(bundle), Some(review)) = (&capsule.bundle, capsule.review()) else {
            return Err(IssueError::Unsound("the capsule lacks its policy or its audit chain".into()));
        };
        let receipt = &bundle.receipt;
        let decided = &bundle.audit_event.event;
        let mut history = execution::history(&capsule, bundle).map_err(unsound)?;
        let transactions = transactions_in(&history);
        let operator = OperatorsPart::of(&history);
        let latest = history.pop();
        let events: Vec<LedgerEvent> = bundle.chain.iter().map(LedgerEvent::of).collect();

        let allowed = capsule.request.usd().filter(|_| receipt.decision == Decision::Allow);
        let mut spends = Vec::from_iter(
            decided.ledger_index().zip(allowed.map(|usd| review.spend(usd, receipt.issued_at))),
        );
        let amounts = Amounts::of(&capsule, bundle.audit_event.event.ts, latest.as_ref());
        let paid = amounts.paid.map(|(_, paid)| paid);
        if let (Some(excess), Some(last)) = (paid.and_then(|paid| paid.excess_over(allowed)), events.last()) {
            spends.push((last.index, review.spend(excess, last.time)));
        }
        Ok(Booked {
            id: decided.subject_id.into(),
            decision: receipt.decision,
            time: receipt.issued_at,
            request: Request {
                model: capsule.request.clone(),
                json: json.at(REQUEST).clone().into_owned(),
                hash: receipt.request_hash.into(),
                submitted_hash: receipt.request_hash.into(),
                payer: decided.payer(),
            },
            policy_hash: receipt.policy_hash.into(),
            idempotency_key: capsule.outer.request.idempotency_key.clone(),
            terms: capsule.terms(),
            execution: latest.map(|(_, execution)| execution),
            operator,
            transactions,
            receipt_hash: receipt.hash().0,
            events,
            spends,
            amounts,
        })
    }

    /// Verifies an event of the ledger's own, which belongs to no payment.
    pub fn inspect_event(self, event: &str) -> Result<LedgerEvent, IssueError> {
        let json = Json::parse(event)?;
        let signed = SignedEvent::read(&json)?;
        verify_events(std::slice::from_ref(&signed), &strong_key(&self.to_string(), "")?, None, None)?;
        if Some(signed.event.subject_id) != signed.event.ledger() {
            return Err(IssueError::Unsound("the event belongs to a payment that is not there".into()));
        }
        Ok(LedgerEvent::of(&signed))
    }
}

impl Case {
    /// Takes up a case that waits for a person, if `key` signed its event for this request and policy.
    pub fn resume(
        request: Request,
        policy: Policy,
        events: &[String],
        key: Key,
    ) -> Result<(Self, LedgerEvent), IssueError> {
        let chain = Json::Array(events.iter().map(|text| Json::parse(text)).collect::<Result<_, _>>()?);
        let signed: Vec<SignedEvent<'_>> =
            chain.items().iter().map(SignedEvent::read).collect::<Result<_, _>>()?;
        verify_events(&signed, &strong_key(&key.to_string(), "")?, None, None)?;
        let [received] = &signed[..] else {
            return Err(IssueError::Unsound("the payment has been decided".into()));
        };
        if received.event.payload_hash != request.hash || received.event.policy_hash != Some(policy.hash()) {
            return Err(IssueError::Unsound(
                "the stored request or policy is not the one that was signed".into(),
            ));
        }
        let case = Self {
            id: received.event.subject_id.into(),
            chain: chain.items().iter().map(|event| event.clone().into_owned()).collect(),
            ens_name: None,
            idempotency_key: None,
            request: Request { payer: received.event.payer(), ..request },
            policy,
        };
        Ok((case, LedgerEvent::of(received)))
    }
}
