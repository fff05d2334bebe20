//! ScopeBlind's protect-mcp receipts (Veritas Acta), their logs and their audit bundles.

use serde::Deserialize;

use super::{
    Content, Context, Format,
    chain::{BROKEN_LINK, CHAIN, TAIL_MAY_BE_CUT, count_distinct, unfollowed_link},
    evidence::{CheckedClaim, Claim, Evidence},
    placed::{Loose, Placed, Shown, bytes_type},
    signatures::{ListedKeys, Signatures, Signed},
};
use crate::{
    check::{Fact, Fault, Requirement},
    crypto::{from_hex, is_lower_hex},
    json::{AnyObject, Json, text_type},
    key::{Jwk, Key},
    source::Unreadable,
    text::count,
    time::Time,
    trust::Trust,
};

const LINK: &str = "/payload/previousReceiptHash";
const PAYLOAD_LINK: Requirement = Requirement(
    "chain.payload_only_link",
    "The links hash only the previous payload, as protect-mcp-adk 0.1.0 and older proxies write them. That is no \
     sign of tampering, but the format refuses it. Verify the receipts one by one, or ask for a newer log.",
);
const UNSIGNED_LINE: Requirement = Requirement(
    "signature.missing",
    "A line has no signature. protect-mcp writes such lines when signing fails, but so could anyone.",
);
const OUTSIDE_WINDOW: Requirement = Requirement(
    "signer.key_not_valid",
    "The signature holds, but the receipt is dated outside the time for which the key that you gave counts.",
);
const NO_RECEIPT: &str = "What is signed has no type or no time of issue, so it may come from something other than \
                          a gateway's receipt. Ask the issuer for the original.";
const ONLY_ANCHORS: &str =
    "The bundle holds no receipt, so it shows no decision. Ask the issuer for the receipts.";

bytes_type!(Hex, "{} bytes of hex", |text| from_hex(text));
text_type!(Algorithm: "EdDSA");
text_type!(Link, "a SHA-256 in lower-case hex", |text| is_lower_hex(text.trim_prefix("sha256:"), 64));

#[derive(Deserialize)]
struct EnvelopeSignature<'a> {
    #[serde(rename = "alg")]
    _alg: Algorithm,
    #[serde(borrow)]
    kid: Loose<Option<&'a str>>,
    sig: Hex<64>,
}

#[derive(Deserialize)]
struct LegacySignature<'a> {
    #[serde(borrow)]
    kid: Loose<Option<&'a str>>,
    signature: Hex<64>,
}

/// The members of a payload, which a legacy receipt may have at its top.
#[derive(Default, Deserialize)]
struct Payload<'a> {
    r#type: Shown,
    issuer_id: Shown,
    issuer: Shown,
    issued_at: Shown,
    timestamp: Shown,
    decision: Shown,
    tool_name: Shown,
    tool: Shown,
    public_key: Shown,
    verification_key: Shown,
    #[serde(borrow)]
    verification_jwk: Loose<Jwk<'a>>,
}

impl Payload<'_> {
    fn key(&self) -> Option<Key> {
        let written =
            [&self.public_key, &self.verification_key].into_iter().find_map(|key| key.value()?.parse().ok());
        written.or_else(|| Some(self.verification_jwk.key()?.key))
    }
}

#[derive(Deserialize)]
struct Bundle<'a> {
    version: u64,
    receipts: Vec<Loose<Option<AnyObject>>>,
    #[serde(rename = "anchors")]
    _anchors: Option<Vec<Loose<Option<AnyObject>>>>,
    #[serde(borrow)]
    verification: Loose<Verification<'a>>,
}

#[derive(Default, Deserialize)]
struct Verification<'a> {
    #[serde(borrow)]
    signing_keys: ListedKeys<'a>,
}

/// The signed part of a receipt.
struct Receipt<'a> {
    payload: Payload<'a>,
    /// Empty for an envelope, whose outer members are not signed.
    top: Payload<'a>,
    kid: Option<&'a str>,
}

impl Receipt<'_> {
    fn either(&self, pick: for<'p> fn(&'p Payload<'_>) -> &'p Shown) -> &Shown {
        pick(&self.payload).or(pick(&self.top))
    }

    fn time(&self) -> &Shown {
        self.either(|it| it.issued_at.or(&it.timestamp))
    }
}

pub(super) struct ScopeBlind;

impl Format for ScopeBlind {
    fn recognises(&self, content: &Content<'_>) -> bool {
        matches!(content, Content::Document(json) if is_bundle(json) || is_receipt(json))
    }

    fn is_log_entry(&self, entry: &Json<'_>) -> bool {
        is_receipt(entry)
    }

    fn verify<'t>(
        &self,
        content: &'t Content<'t>,
        context: &Context<'t>,
    ) -> Result<Evidence<'t>, Unreadable> {
        let trust = context.trust;
        let checker = Checker { trust, signatures: Signatures::new(trust), unsigned: vec![], seen: vec![] };
        Ok(match content {
            Content::Document(json) if is_bundle(json) => match json.at("/version").as_u64() {
                Some(version @ 2..) => Err(Unreadable::NewerVersion(format!("ScopeBlind bundle {version}")))?,
                _ => Evidence::of_claim("scopeblind.audit_bundle", checker.bundle(&Placed::alone(json))),
            },
            Content::Document(json) => {
                Evidence::of_claim("scopeblind.receipt", checker.receipt(&Placed::alone(json), context))
            }
            _ => Evidence::of_claim("scopeblind.log", checker.log(&Placed::all("", content.entries()))),
        })
    }
}

fn is_bundle(json: &Json<'_>) -> bool {
    json.text("/format") == Some("scopeblind:audit-bundle")
}

fn is_envelope(json: &Json<'_>) -> bool {
    json.at("/payload").is_object() && json.at("/signature").get("sig").is_some()
}

fn is_receipt(json: &Json<'_>) -> bool {
    let is_legacy = match json.at("/v").as_u64() {
        Some(1) => json.get("type").is_some() && json.get("timestamp").is_some(),
        Some(2) => json.get("payload").is_some(),
        _ => false,
    };
    is_envelope(json) || (is_legacy && json.text("/signature").is_some())
}

struct Checker<'a> {
    trust: &'a Trust,
    signatures: Signatures<'a>,
    unsigned: Vec<String>,
    seen: Vec<[u8; 64]>,
}

impl Checker<'_> {
    /// `listed` gives a bundle's own key for a `kid`. An unsigned line gives no receipt.
    fn verify<'j>(
        &mut self,
        placed: &Placed<'j>,
        listed: &dyn Fn(Option<&str>) -> Option<Key>,
    ) -> Result<Option<Receipt<'j>>, Fault> {
        let json = placed.json;
        placed.require_unique_members()?;
        let (Loose(payload), Loose(top)): (Loose<Payload<'_>>, Loose<Payload<'_>>) =
            (placed.child("/payload").model()?, placed.model()?);
        let embedded = payload.key().or(top.key());
        let (signed, signature, path, receipt) = if is_envelope(json) {
            let envelope = placed.child("/signature");
            let EnvelopeSignature { kid, sig, .. } = envelope.model()?;
            // Any canonical JSON that a key has signed, a refused capsule's receipt included, fits in an envelope.
            if !placed.path.starts_with("/anchors/")
                && payload.r#type.value().and(payload.issued_at.value()).is_none()
            {
                self.signatures.lack(NO_RECEIPT);
            }
            self.unsigned.extend(placed.members_but(&["payload", "signature"]));
            self.unsigned.extend(envelope.members_but(&["alg", "sig"]));
            (
                json.at("/payload").clone(),
                sig.0,
                envelope.pointer("/sig"),
                Receipt { payload, top: Payload::default(), kid: *kid },
            )
        } else if is_receipt(json) {
            let LegacySignature { kid, signature } = placed.model()?;
            (
                json.clone().without("signature"),
                signature.0,
                placed.pointer("/signature"),
                Receipt { payload, top, kid: *kid },
            )
        } else {
            self.signatures.fail(UNSIGNED_LINE.broken(&placed.pointer("/signature"), "a signature", "none"));
            return Ok(None);
        };
        let has_odd_name =
            |it: &Json<'_>| it.members().iter().any(|(name, _)| name.contains(|c| !matches!(c, ' '..='~')));
        placed.require(!signed.holds(has_odd_name), "", "member names in plain ASCII")?;
        // JCS rounds these, so their last digits are not signed.
        json.collect_pointers(&placed.path, Json::is_huge_integer, &mut self.unsigned);

        let signed = Signed { path, message: &signed.canonical_bytes(), signature };
        let key = self.signatures.verify_issuer(&signed, receipt.kid, listed(receipt.kid).or(embedded));
        let issued = receipt.time().value().and_then(Time::parse);
        if let Some(window) = key.and_then(|key| self.trust.window_missed(key, receipt.kid, issued)) {
            self.signatures.fail(OUTSIDE_WINDOW.broken(
                &placed.pointer("/payload/issued_at"),
                &window,
                &receipt.time().to_string(),
            ));
        }
        self.seen.push(signature);
        Ok(Some(receipt))
    }

    fn receipt(mut self, placed: &Placed<'_>, context: &Context<'_>) -> Result<CheckedClaim, Fault> {
        let receipt =
            self.verify(placed, &|_| None)?.ok_or_else(|| placed.wrong("/signature", "a signature"))?;
        let link: Option<Link> = placed.child(LINK).model()?;
        let issuer = receipt.either(|it| it.issuer_id.or(&it.issuer));
        let decision = receipt.either(|it| &it.decision);
        let tool = receipt.either(|it| it.tool_name.or(&it.tool));
        let time = receipt.time();
        let mut notes = vec![];
        if is_envelope(placed.json) && receipt.payload.issuer_id.value() != receipt.kid {
            notes.push("The key's id differs from the signed issuer_id. Some adapters write it so.".into());
        }
        let facts = Fact::present([
            ("Issuer", issuer.value()),
            ("Decision", decision.value()),
            ("Tool", tool.value()),
            ("Time", time.value()),
        ]);
        let clause = format!("the gateway {issuer} decided \"{decision}\" on the tool {tool} at {time}");
        let claim = Claim { clause, facts, notes, unsigned: self.unsigned, ..Claim::default() };
        Ok(self.signatures.complete(Vec::from_iter(unfollowed_link(link.is_some(), context)), claim))
    }

    fn log(mut self, lines: &[Placed<'_>]) -> Result<CheckedClaim, Fault> {
        for line in lines {
            self.verify(line, &|_| None)?;
        }
        if let Some(first) = lines.first() {
            first.child(LINK).model::<Option<Link>>()?;
        }
        let mut notes = vec![TAIL_MAY_BE_CUT.into(), "So could entries from its start.".into()];
        let restarts = lines.iter().skip(1).filter(|line| line.json.at(LINK).is_null()).count();
        if restarts > 0 {
            notes.push(format!(
                "The chain starts anew at {}, and entries could be missing before each.",
                count(restarts, "line")
            ));
        }
        let clause = format!(
            "a gateway logged {} on tool calls",
            count(count_distinct(&self.seen, &mut notes), "decision")
        );
        let links = lines.windows(2).try_for_each(|pair| require_link(&pair[0], &pair[1]));
        let chain = CHAIN.judged(links, "Each link is the hash of the line before it.");
        Ok(self
            .signatures
            .complete(vec![chain], Claim { clause, notes, unsigned: self.unsigned, ..Claim::default() }))
    }

    fn bundle(mut self, placed: &Placed<'_>) -> Result<CheckedClaim, Fault> {
        placed.require_unique_members()?;
        let bundle: Bundle<'_> = placed.model()?;
        placed.require(bundle.version == 1, "/version", "1")?;
        let keys = &bundle.verification.signing_keys;
        let named = keys.by_kid();
        let first = keys.first();
        let listed = |kid: Option<&str>| kid.and_then(|kid| named.get(kid).copied()).or(first);
        self.unsigned = placed.members_but(&["format", "version", "receipts", "anchors"]);
        for receipt in placed.child("/receipts").items() {
            self.verify(&receipt, &listed)?;
        }
        let mut notes = vec![
            "The bundle itself is not signed: receipts could have been removed or reordered unnoticed."
                .into(),
        ];
        let clause = format!(
            "a gateway made {} on tool calls",
            count(count_distinct(&self.seen, &mut notes), "decision")
        );
        for anchor in placed.child("/anchors").items() {
            self.verify(&anchor, &listed)?;
        }
        if bundle.receipts.is_empty() {
            self.signatures.lack(ONLY_ANCHORS);
        }
        Ok(self
            .signatures
            .complete(vec![], Claim { clause, notes, unsigned: self.unsigned, ..Claim::default() }))
    }
}

fn require_link(previous: &Placed<'_>, line: &Placed<'_>) -> Result<(), Fault> {
    let link = line.child(LINK);
    if link.json.is_null() {
        return Ok(());
    }
    let written = link.json.describe();
    let found = written.trim_prefix("sha256:");
    let expected = previous.json.hash().hex();
    let is_of_payload = found != expected && previous.json.at("/payload").hash().is(found);
    (if is_of_payload { PAYLOAD_LINK } else { BROKEN_LINK }).same(&link.path, &expected, found)
}
