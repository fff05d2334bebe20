//! The steps of a payment that an issuer signs: the decision, and what became of an allow.

use ed25519_dalek::{Signer as _, SigningKey};

use super::{
    Answer, Case, Head, IssueError, Moment, Reply, Ruling, Spending,
    head::KEY_ROTATED,
    head::LedgerEvent,
    signing::{Happening, ISSUER, Subject, put},
    stored::Booked,
    wire,
};
use crate::{
    Decision, Execution, Key, Report, Source, Time, Trust, Verdict, Verifier,
    crypto::Sha256,
    formats::sbo3l::{
        bundle::{
            Algorithm, CHAIN, CLOCK_CORRECTED, HUMAN_APPROVED, HUMAN_REJECTED, POLICY_DECIDED, POLICY_ENGINE,
            REQUEST_RECEIVED, Receipt, ReceiptType, Signature,
        },
        envelope::SEGMENT,
        execution::block,
        metadata::{OUR_RULES, RULES, SOFT_CAPS, acceptance},
    },
    json::{Json, object},
    policy::request::VersionOne,
    read_only::ReadOnly,
};

const PERIOD_CLOSED: &str = "period_closed";
const EXECUTION_RECORDED: &str = "execution_recorded";

/// The holder of the signing key.
pub struct Issuer(pub(super) SigningKey);

impl Issuer {
    /// From an Ed25519 seed, which must come from a secure random source.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(SigningKey::from_bytes(seed))
    }

    /// The public key.
    pub fn key(&self) -> Key {
        Key::Ed25519(self.0.verifying_key().to_bytes())
    }

    /// A writer of the events that follow `head` in this issuer's ledger. Their time is the later of the clock and
    /// the head's, and a clock that is over two minutes behind the head is refused.
    pub fn writer(&self, moment: Moment, head: Head) -> Result<Writer<'_>, IssueError> {
        if moment.now.is_well_before(head.time) {
            return Err(IssueError::ClockBehind { clock: moment.now, latest: head.time });
        }
        Ok(self.writer_at(Moment { now: moment.now.max(head.time), ..moment }, head))
    }

    /// Signs that the clock ran ahead and now stands right. `None` if it is not behind the ledger.
    pub fn correct_clock(&self, moment: Moment, head: Head) -> Option<LedgerEvent> {
        let metadata = object! { "corrected_from": head.time.to_string() };
        let head = Some(head).filter(|head| moment.now.is_well_before(head.time))?;
        let mut writer = self.writer_at(moment, Head { clock_corrected_at: Some(moment.now), ..head });
        writer.append_to_ledger(Happening { kind: CLOCK_CORRECTED, actor: ISSUER, metadata });
        writer.written.pop()
    }

    pub(super) fn signature(&self, message: &[u8]) -> String {
        const_hex::encode(self.0.sign(message).to_bytes())
    }

    fn writer_at(&self, moment: Moment, head: Head) -> Writer<'_> {
        let key_id = format!("issuer-{:.8}", self.key().to_string());
        Writer { issuer: self, key_id, moment, head, written: vec![] }
    }
}

/// Appends signed events to a ledger. Store all of [`Writer::into_events`] with the capsule, or nothing.
pub struct Writer<'a> {
    pub(super) issuer: &'a Issuer,
    pub(super) key_id: String,
    pub(super) moment: Moment,
    pub(super) head: Head,
    pub(super) written: Vec<LedgerEvent>,
}

/// What [`Writer::decide`] came to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Decided {
    /// What was decided, and why.
    pub ruling: Ruling,
    /// The sealed capsule's text and its report, unless a person must answer first.
    pub capsule: Option<(String, Report)>,
}

impl Writer<'_> {
    /// The time of the events that it writes.
    pub fn now(&self) -> Time {
        self.moment.now
    }

    /// Receives a new request or takes a person's answer to a waiting one, rules on it, and signs the decision.
    pub fn decide<S>(
        &mut self,
        case: &Case,
        answer: Option<Answer<'_>>,
        spending: &S,
    ) -> Result<Decided, IssueError>
    where
        S: Spending<Error: Into<IssueError>>,
    {
        let ruling = ReadOnly(case.rule(self.now(), answer.map(|answer| answer.reply), spending)?);
        let subject = Subject {
            id: &case.id,
            request_hash: &case.request.hash,
            policy_hash: Some(case.policy.hash()),
            policy_version: Some(case.policy.model.version),
        };
        let terms = ruling.terms.as_ref().map_or(object! {}, |terms| terms.to_metadata());
        let mut chain = case.chain.clone();
        if chain.is_empty() {
            let received =
                Happening { kind: REQUEST_RECEIVED, actor: case.request.agent(), metadata: terms.clone() };
            self.append(&mut chain, &subject, received);
        }
        if ruling.decision == Decision::RequiresHuman {
            return Ok(Decided { ruling, capsule: None });
        }
        self.explain_step_back(&mut chain, &subject);
        if let Some(answer) = answer {
            self.append(&mut chain, &subject, answered(answer, &ruling));
        }
        let capsule = self.sign_decision(case, &ruling, &chain, &subject, terms);
        let report = self.require_verified(&capsule)?;
        Ok(Decided { ruling, capsule: Some((capsule, report)) })
    }

    fn sign_decision(
        &mut self,
        case: &Case,
        ruling: &Ruling,
        chain: &[Json<'static>],
        subject: &Subject<'_>,
        mut metadata: Json<'static>,
    ) -> String {
        let event_id = self.next_event_id();
        let key_id = self.key_id.clone();
        let mut receipt = Receipt {
            receipt_type: ReceiptType::V1,
            version: VersionOne,
            agent_id: case.request.agent(),
            decision: ruling.decision,
            deny_code: ruling.deny_code.as_deref(),
            request_hash: subject.request_hash,
            policy_hash: case.policy.hash(),
            policy_version: subject.policy_version,
            audit_event_id: &event_id,
            execution_ref: None,
            issued_at: self.now(),
            expires_at: None,
            signature: Signature { algorithm: Algorithm::Ed25519, key_id: &key_id, signature_hex: "" },
        };
        let signature = self.issuer.signature(&receipt.signed_form().canonical_bytes());
        receipt.signature.signature_hex = &signature;
        metadata.set(RULES, OUR_RULES);
        metadata.set("decision", ruling.decision.name());
        metadata.set("matched_rule_id", ruling.rule.clone());
        metadata.set("deny_code", ruling.deny_code.clone());
        metadata.set(SOFT_CAPS, Some(ruling.soft_caps_exceeded.join("; ")).filter(|text| !text.is_empty()));
        let capsule = wire::capsule(case, chain, ruling, &receipt, self.issuer.key());
        self.seal(capsule, chain, subject, Happening { kind: POLICY_DECIDED, actor: POLICY_ENGINE, metadata })
    }

    fn require_verified(&self, capsule: &str) -> Result<Report, IssueError> {
        let trust = Trust { expected: vec![self.issuer.key().into()], ..Trust::default() };
        let report = Verifier::new(trust, vec![]).verify(&Source::from_text("", capsule));
        match report.verdict {
            Verdict::Verified => Ok(report),
            _ => Err(IssueError::Unsound(format!("the capsule would not verify: {}", report.reason))),
        }
    }

    /// Appends an execution event to one of this issuer's capsules, and seals it again.
    pub fn record(&mut self, capsule: &str, execution: &Execution) -> Result<(String, Booked), IssueError> {
        let booked = self.issuer.key().inspect(capsule)?;
        if booked.decision != Decision::Allow {
            return Err(IssueError::Unsound(
                "only an allowed payment can be executed, and this one was denied".into(),
            ));
        }
        execution.require_possible(
            booked.execution.as_ref(),
            &booked.request.model,
            booked.terms.as_ref(),
            || Sha256(booked.receipt_hash),
        )?;
        let mut json = Json::parse(capsule)?;
        let subject = Subject {
            id: &booked.id,
            request_hash: &booked.request.hash,
            policy_hash: Some(&booked.policy_hash),
            policy_version: json.typed("/decision/receipt/policy_version")?,
        };
        let mut chain: Vec<_> =
            json.at(SEGMENT).at(CHAIN).items().iter().map(|event| event.clone().into_owned()).collect();
        self.explain_step_back(&mut chain, &subject);
        json.set("execution", block(Some(execution)));
        json.set("generated_at", self.now().to_string());
        put(&mut json, &format!("{SEGMENT}/exported_at"), self.now().to_string().into());
        let happening =
            Happening { kind: EXECUTION_RECORDED, actor: ISSUER, metadata: execution.to_metadata() };
        let capsule = self.seal(json, &chain, &subject, happening);
        let booked = self.issuer.key().inspect(&capsule)?;
        Ok((capsule, booked))
    }

    /// Signs an event that only marks the time, so that nothing earlier can be left out without a fork.
    pub fn close_period(&mut self) {
        self.append_to_ledger(Happening { kind: PERIOD_CLOSED, actor: ISSUER, metadata: object! {} });
    }

    /// Signs that this key takes over the ledger from an earlier one.
    pub fn take_over_from(&mut self, earlier: Key, is_revoked: bool) {
        let metadata = object! { "earlier_key": earlier.to_string(), "earlier_key_revoked": is_revoked };
        self.append_to_ledger(Happening { kind: KEY_ROTATED, actor: ISSUER, metadata });
    }

    /// The events that were written, in order.
    pub fn into_events(self) -> Vec<LedgerEvent> {
        self.written
    }
}

fn answered<'a>(answer: Answer<'a>, ruling: &Ruling) -> Happening<'a> {
    let mut metadata = object! { "reason": answer.reason };
    metadata.extend(ruling.accepted.iter().flat_map(|(cap, total)| acceptance(cap, *total)));
    let kind = if answer.reply == Reply::Reject { HUMAN_REJECTED } else { HUMAN_APPROVED };
    Happening { kind, actor: answer.by, metadata }
}
