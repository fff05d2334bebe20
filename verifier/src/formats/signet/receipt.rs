//! One Signet receipt's signatures, and the rules between its parts.

use base64::{Engine as _, engine::general_purpose::STANDARD};

use super::{delegation, shape};
use crate::{
    Key, Time, Trust,
    check::{Fault, Kind, Rule},
    crypto::Sha256,
    formats::receipts::{Placed, Signatures, Signed},
    json::{Json, object},
    report::Findings,
};

const CONSISTENCY: Kind = Kind { id: "consistency", title: "Consistency" };
const LONGEST_WAIT: i32 = 300;
const LATE_ANSWER: Rule = Rule(
    "signet.response_time",
    "The server's answer is dated before the agent's call, or over five minutes after it.",
);
const OTHER_DECISION: Rule = Rule(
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

fn decode<const N: usize>(json: &Json<'_>) -> Option<[u8; N]> {
    STANDARD.decode(json.as_str()?.strip_prefix("ed25519:")?).ok()?.try_into().ok()
}

pub(super) fn key(holder: &Placed<'_>, pointer: &str) -> Result<Key, Fault> {
    holder.read(pointer, "ed25519: and 32 bytes of base64", decode).map(Key::Ed25519)
}

pub(super) fn time(holder: &Placed<'_>, pointer: &str) -> Result<Time, Fault> {
    holder.read(pointer, "a time", |it| Time::parse(it.as_str()?))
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

    /// Checks a receipt, and gives its signed part.
    pub fn check<'j>(&mut self, receipt: &Placed<'j>) -> Result<Json<'j>, Fault> {
        let version =
            receipt.read("/v", "1 to 4", |it| it.as_u64().filter(|version| (1..=4).contains(version)))?;
        let (shape, role, key_path) = match version {
            1 => (shape::V1, "agent", "/signer/pubkey"),
            2 => (shape::V2, "agent", "/signer/pubkey"),
            3 => (shape::V3, "server", "/server/pubkey"),
            _ => (shape::V4, "agent", "/signer/pubkey"),
        };
        let mut ignored = vec![];
        let signed = shape::rebuild(receipt, shape, &mut ignored)?;
        let covered =
            [Some(receipt.pointer("/sig")), (version == 4).then(|| receipt.pointer("/authorization/chain"))];
        ignored.retain(|pointer| !covered.iter().flatten().any(|covered| covered == pointer));
        self.unsigned.extend(ignored);

        let signer = self.verify(receipt, &signed, key_path)?;
        match version {
            4 => delegation::check(self, receipt, signer)?,
            _ => self.signatures.anchor(role, signer, &receipt.pointer(key_path)),
        }
        match version {
            2 => {}
            3 => self.check_countersigned(receipt)?,
            _ => self.check_decision(receipt)?,
        }
        let action = signed.get("agent_receipt").unwrap_or(&signed).at("/action");
        let params = action.at("/params");
        if !params.is_null() && action.text("/params_hash") != Some(&params.hash().prefixed()) {
            self.note("A signed params_hash is not the hash of the signed parameters beside it.");
        }
        Ok(signed)
    }

    /// Verifies `holder`'s `sig` over `signed`, under the key that it names.
    pub fn verify(&mut self, holder: &Placed<'_>, signed: &Json<'_>, key_path: &str) -> Result<Key, Fault> {
        let (key, signature) =
            (key(holder, key_path)?, holder.read("/sig", "ed25519: and 64 bytes of base64", decode)?);
        self.signatures.verify_under(
            key,
            &Signed { path: holder.pointer("/sig"), message: &signed.canonical_bytes(), signature },
        );
        Ok(key)
    }

    pub fn require(&mut self, rule: Result<(), Fault>) {
        if self.consistency.is_ok() {
            self.consistency = rule;
        }
    }

    pub fn note(&mut self, note: &str) {
        if !self.notes.iter().any(|known| known == note) {
            self.notes.push(note.into());
        }
    }

    fn check_countersigned(&mut self, receipt: &Placed<'_>) -> Result<(), Fault> {
        let inner = receipt.child("/agent_receipt");
        inner.require(inner.json.at("/v").as_u64() == Some(1), "/v", "1")?;
        let agent =
            self.verify(&inner, &shape::rebuild(&inner, shape::V1, &mut vec![])?, "/signer/pubkey")?;
        self.name_unconfirmed("agent", agent);
        let (called, answered) = (time(&inner, "/ts")?, time(receipt, "/ts_response")?);
        let is_timely = called <= answered && (self.in_log || answered <= called.plus_seconds(LONGEST_WAIT));
        let expected = format!("soon after {called}");
        self.require(LATE_ANSWER.require(
            is_timely,
            &receipt.pointer("/ts_response"),
            &expected,
            &answered.to_string(),
        ));
        self.check_decision(&inner)
    }

    fn check_decision(&mut self, receipt: &Placed<'_>) -> Result<(), Fault> {
        let (decision, action) = (receipt.child("/authz_decision"), receipt.child("/action"));
        if decision.json.is_null() {
            return Ok(());
        }
        let signed = decision.json.clone().without("sig").without("decision_id");
        let authority = self.verify(&decision, &signed, "/authority_pubkey")?;
        self.name_unconfirmed("authority", authority);
        let signature: [u8; 64] = decode(decision.json.at("/sig")).unwrap_or([0; 64]);
        let intent = object! {
            "tool": action.text("/tool")?,
            "params_hash": action.text("/params_hash")?,
            "target": action.text("/target")?,
            "transport": action.text("/transport")?.to_ascii_lowercase(),
        };
        for (pointer, expected) in [
            ("/decision_id", &*format!("dec_{:.32}", Sha256::of(&signature).hex())),
            ("/intent_hash", &intent.hash().prefixed()),
            ("/subject", receipt.json.text("/signer/principal").unwrap_or("the signer's principal")),
        ] {
            self.require(OTHER_DECISION.same(&decision.pointer(pointer), expected, decision.text(pointer)?));
        }
        // The authority signs only the hash, and the parameters are what a reader sees.
        if let Some(params) = action.json.get("params").filter(|params| !params.is_null()) {
            self.require(OTHER_DECISION.same(
                &action.pointer("/params"),
                action.text("/params_hash")?,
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

    pub fn complete(self, mut findings: Findings) -> Findings {
        findings.checks.push(
            CONSISTENCY
                .judged(self.consistency, "Times, delegations and decisions, where present, fit the call."),
        );
        findings.notes.extend(self.notes);
        self.signatures.complete(Findings { unsigned: self.unsigned, ..findings })
    }
}
