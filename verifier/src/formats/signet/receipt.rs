//! One Signet receipt's signatures, and the rules between its parts.

use super::{
    delegation,
    model::{Answer, Call, Decision, Encoded},
    shape::{self, Shape},
};
use crate::{
    check::{Check, CheckName, Fault, Requirement},
    crypto::Sha256,
    formats::{
        evidence::{CheckedClaim, Claim},
        placed::Placed,
        signatures::{Signatures, Signed},
    },
    json::{Json, object},
    key::Key,
    time::Time,
    trust::Trust,
};

const CONSISTENCY: CheckName = CheckName::new("consistency", "Consistency");
const LONGEST_WAIT: i32 = 300;
const LATE_ANSWER: Requirement = Requirement(
    "signet.response_time",
    "The server's answer is dated before the agent's call, or over five minutes after it.",
);
const OTHER_DECISION: Requirement = Requirement(
    "signet.decision_mismatch",
    "The authority's decision is about another call or agent than this receipt.",
);

pub(super) struct Checker<'a> {
    pub signatures: Signatures<'a>,
    pub unsigned: Vec<String>,
    /// The first broken rule between the parts.
    consistency: Result<(), Fault>,
    notes: Vec<String>,
    in_log: bool,
}

/// A receipt, read from its signed part alone.
pub(super) struct Receipt<'a> {
    pub call: Call,
    pub answer: Option<Answer>,
    pub params: &'a Json<'a>,
    pub signature: [u8; 64],
}

impl<'a> Checker<'a> {
    pub fn new(trust: &'a Trust, in_log: bool) -> Self {
        Self {
            signatures: Signatures::new(trust),
            unsigned: vec![],
            consistency: Ok(()),
            notes: vec![],
            in_log,
        }
    }

    pub fn check<'j>(&mut self, placed: &Placed<'j>) -> Result<Receipt<'j>, Fault> {
        let version: u64 = placed.child("/v").model()?;
        let shape = [shape::V1, shape::V2, shape::V3, shape::V4].get((version as usize).wrapping_sub(1));
        let mut ignored = vec![];
        let signed =
            shape::rebuild(placed, shape.ok_or_else(|| placed.wrong("/v", "1 to 4"))?, &mut ignored)?;
        let signature = placed.pointer("/sig");
        let chain = placed.pointer("/authorization/chain");
        self.unsigned
            .extend(ignored.into_iter().filter(|pointer| *pointer != signature && *pointer != chain));

        let (at, call, answer) = if version == 3 {
            let answer: Answer = placed.model()?;
            self.verify(placed, &signed, answer.server.pubkey, answer.sig);
            drop(signed);
            self.signatures.anchor("server", answer.server.pubkey.key(), &placed.pointer("/server/pubkey"));
            let inner = placed.child("/agent_receipt");
            let call = self.check_countersigned(&inner, answer.ts_response, placed)?;
            (inner, call, Some(answer))
        } else {
            let call = self.verify_call(placed, signed)?;
            match version {
                4 => delegation::check(self, placed, &call)?,
                _ => self.signatures.anchor(
                    "agent",
                    call.signer.pubkey.key(),
                    &placed.pointer("/signer/pubkey"),
                ),
            }
            (placed.child(""), call, None)
        };
        let params = at.json.at("/action/params");
        if version != 2 {
            self.check_decision(&at, &call, params)?;
        }
        if !params.is_null() && call.action.params_hash != params.hash().prefixed() {
            self.note("A signed params_hash is not the hash of the signed parameters beside it.");
        }
        let signature = answer.as_ref().map_or(call.sig, |answer| answer.sig).0;
        Ok(Receipt { call, answer, params, signature })
    }

    /// The model is read from what is signed, so that nothing else can be shown.
    fn verify_call<'j>(&mut self, placed: &Placed<'j>, mut signed: Json<'j>) -> Result<Call, Fault> {
        let message = &signed.canonical_bytes();
        signed.set("sig", placed.json.at("/sig").clone());
        let call: Call = Placed { path: placed.path.clone(), json: &signed }.model()?;
        self.signatures.verify_under(
            call.signer.pubkey.key(),
            &Signed { path: placed.pointer("/sig"), message, signature: call.sig.0 },
        );
        Ok(call)
    }

    pub fn verify(
        &mut self,
        holder: &Placed<'_>,
        signed: &Json<'_>,
        key: Encoded<32>,
        signature: Encoded<64>,
    ) {
        let signed = Signed {
            path: holder.pointer("/sig"),
            message: &signed.canonical_bytes(),
            signature: signature.0,
        };
        self.signatures.verify_under(key.key(), &signed);
    }

    /// The signed object. The members that it leaves out, but for the signature, are noted as unsigned.
    pub fn rebuild<'j>(&mut self, placed: &Placed<'j>, shape: Shape) -> Result<Json<'j>, Fault> {
        let mut ignored = vec![];
        let signed = shape::rebuild(placed, shape, &mut ignored)?;
        self.unsigned.extend(ignored.into_iter().filter(|pointer| *pointer != placed.pointer("/sig")));
        Ok(signed)
    }

    pub fn require(&mut self, rule: Result<(), Fault>) {
        if self.consistency.is_ok() {
            self.consistency = rule;
        }
    }

    fn note(&mut self, note: &str) {
        if !self.notes.iter().any(|known| known == note) {
            self.notes.push(note.into());
        }
    }

    fn check_countersigned(
        &mut self,
        inner: &Placed<'_>,
        answered: Time,
        outer: &Placed<'_>,
    ) -> Result<Call, Fault> {
        let call = self.verify_call(inner, shape::rebuild(inner, shape::V1, &mut vec![])?)?;
        inner.require(call.v == 1, "/v", "1")?;
        self.name_unconfirmed("agent", call.signer.pubkey.key());
        let called: Time = inner.child("/ts").model()?;
        let is_timely = called <= answered && (self.in_log || answered <= called.plus_seconds(LONGEST_WAIT));
        let expected = format!("soon after {called}");
        self.require(LATE_ANSWER.require(
            is_timely,
            &outer.pointer("/ts_response"),
            &expected,
            &answered.to_string(),
        ));
        Ok(call)
    }

    fn check_decision(&mut self, receipt: &Placed<'_>, call: &Call, params: &Json<'_>) -> Result<(), Fault> {
        let placed = receipt.child("/authz_decision");
        let Some(decision) = placed.model::<Option<Decision<'_>>>()? else { return Ok(()) };
        let signed = placed.json.clone().without("sig").without("decision_id");
        self.verify(&placed, &signed, decision.authority_pubkey, decision.sig);
        self.name_unconfirmed("authority", decision.authority_pubkey.key());
        let action = &call.action;
        let intent = object! {
            "tool": &*action.tool,
            "params_hash": &*action.params_hash,
            "target": &*action.target,
            "transport": action.transport.to_ascii_lowercase(),
        };
        for (pointer, expected, found) in [
            (
                "/decision_id",
                &*format!("dec_{:.32}", Sha256::of(&decision.sig.0).hex()),
                decision.decision_id,
            ),
            ("/intent_hash", &intent.hash().prefixed(), decision.intent_hash),
            ("/subject", call.signer.principal.value().unwrap_or("the signer's principal"), decision.subject),
        ] {
            self.require(OTHER_DECISION.same(&placed.pointer(pointer), expected, found));
        }
        // The authority signs only the hash, and the parameters are what a reader sees.
        if !params.is_null() {
            self.require(OTHER_DECISION.same(
                &receipt.pointer("/action/params"),
                &action.params_hash,
                &params.hash().prefixed(),
            ));
        }
        Ok(())
    }

    pub fn name_unconfirmed(&mut self, role: &'static str, key: Key) {
        self.signatures.name(role, key);
        if !self.signatures.is_trusted(key) {
            self.note(&format!("The {role}'s signature holds, but nothing confirms whose key that is."));
        }
    }

    pub fn complete(self, mut checks: Vec<Check>, mut claim: Claim) -> CheckedClaim {
        checks.push(
            CONSISTENCY
                .judged(self.consistency, "Times, delegations and decisions, where present, fit the call."),
        );
        claim.notes.extend(self.notes);
        self.signatures.complete(checks, Claim { unsigned: self.unsigned, ..claim })
    }
}
