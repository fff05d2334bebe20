//! Check 1: the capsule has the right form, and agrees with itself.

use super::{
    bundle::Bundle,
    envelope::{Envelope, RECEIPT, REQUEST, SEGMENT, SNAPSHOT},
};
use crate::{
    Decision,
    check::{Fault, Requirement, require_exact_integers, require_unique_members},
    json::Json,
    policy::request::PaymentRequest,
    policy::{Rulebook, Rules, review::Review, terms::Terms},
};

pub(super) const SCHEMA_INVALID: &str = "capsule.schema_invalid";
pub(super) const REPEATED_MEMBER: &str = "capsule.repeated_member";
pub(super) const INEXACT_INTEGER: &str = "capsule.inexact_integer";

const DENY_WITH_EXECUTION: Requirement = Requirement(
    "capsule.deny_with_execution",
    "The payment was denied, yet the capsule says that it was carried out.",
);
const LIVE_WITHOUT_EVIDENCE: Requirement = Requirement(
    "capsule.live_without_evidence",
    "The capsule claims a live execution, but gives no evidence of it.",
);
const MOCK_WITH_EVIDENCE: Requirement = Requirement(
    "capsule.mock_with_live_evidence",
    "The capsule calls its execution a mock, yet gives live evidence of it.",
);

/// A capsule that has passed check 1.
pub(crate) struct Capsule<'t> {
    pub json: &'t Json<'t>,
    pub outer: Envelope<'t>,
    pub request: PaymentRequest,
    /// The embedded policy, or later the supplied one.
    pub policy: Option<Rulebook>,
    /// The embedded bundle, or later the supplied one.
    pub bundle: Option<Bundle<'t>>,
}

impl<'t> Capsule<'t> {
    /// The order of the tests is the reference's, so that a file with two faults gets the same code.
    pub fn read(json: &'t Json<'t>) -> Result<Self, Fault> {
        let malformed = |error| Fault::malformed(SCHEMA_INVALID, error);
        require_unique_members(REPEATED_MEMBER, json)?;
        let outer = Envelope::read(json).map_err(malformed)?;
        require_consistent_execution(&outer)?;
        require_copies_of_receipt(&outer)?;

        let request = PaymentRequest::read(json.at(REQUEST))
            .map_err(|error| Fault::malformed("capsule.request_invalid", error.under(REQUEST)))?;
        require_copies_of_request(&outer, &request)?;
        let policy = json.typed(SNAPSHOT).map_err(malformed)?;
        let bundle = (!json.at(SEGMENT).is_null())
            .then(|| Bundle::read(json, SEGMENT))
            .transpose()
            .map_err(malformed)?;
        let capsule = Self { json, outer, request, policy, bundle };
        let signed_parts: &[&str] =
            if capsule.is_sealed() { &[""] } else { &[REQUEST, SNAPSHOT, RECEIPT, SEGMENT] };
        for path in signed_parts {
            require_exact_integers(INEXACT_INTEGER, json.at(path)).map_err(|fault| fault.under(path))?;
        }
        Ok(capsule)
    }

    pub fn rules(&self) -> Rules {
        self.bundle.as_ref().map_or(Rules::Reference, |bundle| bundle.audit_event.event.rules())
    }

    pub fn review(&self) -> Option<Review<'_>> {
        Some(self.policy.as_ref()?.review(&self.request, self.rules()))
    }

    /// The terms of an allow under our rules. Replay holds the signed ones to these.
    pub fn terms(&self) -> Option<Terms> {
        let has_terms = self.rules() == Rules::Ours && self.outer.decision.result == Decision::Allow;
        let payer = self.bundle.as_ref().filter(|_| has_terms)?.audit_event.event.payer();
        self.policy.as_ref()?.terms(&self.request, payer).ok()
    }

    pub fn is_sealed(&self) -> bool {
        self.bundle.as_ref().is_some_and(Bundle::is_sealed)
    }
}

/// A bundle that is a file of its own.
pub(super) fn read_bundle<'t>(json: &'t Json<'t>) -> Result<Bundle<'t>, Fault> {
    require_unique_members(REPEATED_MEMBER, json)?;
    require_exact_integers(INEXACT_INTEGER, json)?;
    Bundle::read(json, "").map_err(|error| Fault::malformed(SCHEMA_INVALID, error))
}

fn require_consistent_execution(outer: &Envelope<'_>) -> Result<(), Fault> {
    let execution = &outer.execution;
    if outer.decision.result == Decision::Deny {
        DENY_WITH_EXECUTION.same("/execution/status", "not_called", &execution.status)?;
        DENY_WITH_EXECUTION.same_or_absent(
            "/execution/execution_ref",
            None,
            execution.execution_ref.as_deref(),
        )?;
    }
    match (&*execution.mode, &execution.live_evidence) {
        ("live", None) => {
            Err(LIVE_WITHOUT_EVIDENCE.broken("/execution/live_evidence", "evidence", "nothing"))
        }
        ("mock", Some(_)) => {
            Err(MOCK_WITH_EVIDENCE.broken("/execution/live_evidence", "nothing", "evidence"))
        }
        _ => Ok(()),
    }
}

fn copy(code: &'static str) -> Requirement {
    Requirement(
        code,
        "A value in the capsule differs from its signed original, so the file was edited. Ask the issuer for theirs.",
    )
}

fn require_copies_of_receipt(outer: &Envelope<'_>) -> Result<(), Fault> {
    let Envelope { agent, request, policy, decision, audit, .. } = outer;
    let receipt = &decision.receipt;
    for (code, path, signed, found) in [
        (
            "capsule.request_hash_mismatch",
            "/request/request_hash",
            receipt.request_hash,
            &*request.request_hash,
        ),
        ("capsule.policy_hash_mismatch", "/policy/policy_hash", receipt.policy_hash, &policy.policy_hash),
        (
            "capsule.decision_result_mismatch",
            "/decision/result",
            receipt.decision.name(),
            decision.result.name(),
        ),
        ("capsule.agent_id_mismatch", "/agent/agent_id", receipt.agent_id, &agent.agent_id),
        (
            "capsule.audit_event_id_mismatch",
            "/audit/audit_event_id",
            receipt.audit_event_id,
            &audit.audit_event_id,
        ),
    ] {
        copy(code).same(path, signed, found)?;
    }
    if let Some(checkpoint) = &audit.checkpoint {
        let code = "capsule.checkpoint_event_hash_mismatch";
        let path = "/audit/checkpoint/latest_event_hash";
        copy(code).same(path, &audit.event_hash, &checkpoint.latest_event_hash)?;
    }
    copy("capsule.deny_code_mismatch").same_or_absent(
        "/decision/deny_code",
        receipt.deny_code,
        decision.deny_code,
    )?;
    let signed = receipt.signature.signature_hex;
    let found = &decision.receipt_signature;
    copy("capsule.receipt_signature_mismatch").same("/decision/receipt_signature", signed, found)?;
    let found = outer.execution.execution_ref.as_deref();
    copy("capsule.execution_ref_mismatch").same_or_absent(
        "/execution/execution_ref",
        receipt.execution_ref.or(found),
        found,
    )
}

fn require_copies_of_request(outer: &Envelope<'_>, request: &PaymentRequest) -> Result<(), Fault> {
    let rule =
        Requirement("capsule.request_agent_mismatch", "The request and the receipt name different agents.");
    rule.same("/request/aprp/agent_id", outer.decision.receipt.agent_id, &request.agent_id)?;
    let nonce = outer.request.nonce.as_deref().unwrap_or(&request.nonce);
    copy("capsule.nonce_mismatch").same("/request/nonce", &request.nonce, nonce)
}
