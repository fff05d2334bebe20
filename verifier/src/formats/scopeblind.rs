//! ScopeBlind's protect-mcp receipts (Veritas Acta), their logs and their audit bundles.

use super::{
    CheckLog, Context, Format, Outcome,
    receipts::{
        BROKEN_LINK, CHAIN, Placed, Signatures, Signed, TAIL_MAY_BE_CUT, by_kid, count_distinct, findings,
        unfollowed_link,
    },
};
use crate::{
    ExpectedKey, Key, Unreadable,
    check::{Fact, Fault, Rule},
    crypto::from_hex,
    json::Json,
    key::from_jwk,
    report::Findings,
    text::count,
};

const LINK: &str = "/payload/previousReceiptHash";
const PAYLOAD_LINK: Rule = Rule(
    "chain.payload_only_link",
    "The links hash only the previous payload, as protect-mcp-adk 0.1.0 and older proxies write them. That is no \
     sign of tampering, but the format refuses it. Verify the receipts one by one, or ask for a newer log.",
);
const UNSIGNED_LINE: Rule = Rule(
    "signature.missing",
    "A line has no signature. protect-mcp writes such lines when signing fails, but so could anyone.",
);

const NO_RECEIPT: &str = "What is signed has no type or no time of issue, so it may come from something other than \
                          a gateway's receipt. Ask the issuer for the original.";

pub(super) struct ScopeBlind;

impl Format for ScopeBlind {
    fn document(&self, json: &Json<'_>, context: &Context<'_>) -> Option<Outcome> {
        if json.text("/format") == Some("scopeblind:audit-bundle") {
            return Some(match json.at("/version").as_u64() {
                Some(version @ 2..) => Err(Unreadable::NewerVersion(format!("ScopeBlind bundle {version}"))),
                _ => Ok(findings("scopeblind.audit_bundle", || check_bundle(json, context))),
            });
        }
        is_receipt(json).then(|| Ok(findings("scopeblind.receipt", || check_receipt(json, context))))
    }

    fn log_starting_with(&self, first: &Json<'_>) -> Option<CheckLog> {
        is_receipt(first)
            .then_some(|lines, context| Ok(findings("scopeblind.log", || check_log(lines, context))))
    }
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

fn signature_of<'a>(receipt: &'a Json<'_>) -> Option<&'a str> {
    receipt.text("/signature/sig").or(receipt.text("/signature"))
}

/// `listed` gives a bundle's own key for a `kid`.
fn verify(
    receipt: &Placed<'_>,
    listed: &dyn Fn(Option<&str>) -> Option<Key>,
    signatures: &mut Signatures<'_>,
    unsigned: &mut Vec<String>,
) -> Result<(), Fault> {
    let json = receipt.json;
    receipt.require_unique_members()?;
    let (signed, signature_path, kid) = if is_envelope(json) {
        receipt.require_text("/signature/alg", "EdDSA")?;
        // Any canonical JSON that a key has signed, a refused capsule's receipt included, fits in an envelope.
        let is_anchor = receipt.path.starts_with("/anchors/");
        if !is_anchor && json.text("/payload/type").and(json.text("/payload/issued_at")).is_none() {
            signatures.lack(NO_RECEIPT);
        }
        unsigned.extend(receipt.members_but(&["payload", "signature"]));
        unsigned.extend(receipt.child("/signature").members_but(&["alg", "sig"]));
        (json.at("/payload").clone(), "/signature/sig", json.text("/signature/kid"))
    } else if is_receipt(json) {
        (json.clone().without("signature"), "/signature", json.text("/kid"))
    } else {
        signatures.fail(UNSIGNED_LINE.broken(&receipt.pointer("/signature"), "a signature", "none"));
        return Ok(());
    };
    let has_odd_name =
        |it: &Json<'_>| it.members().iter().any(|(name, _)| name.contains(|c| !matches!(c, ' '..='~')));
    receipt.require(!signed.holds(has_odd_name), "", "member names in plain ASCII")?;
    // JCS rounds these, so their last digits are not signed.
    json.collect_pointers(&receipt.path, Json::is_huge_integer, unsigned);
    let signature = receipt.read(signature_path, "128 hex digits", |it| from_hex(it.as_str()?))?;

    let embedded = listed(kid).or_else(|| embedded_key(json));
    let signed =
        Signed { path: receipt.pointer(signature_path), message: &signed.canonical_bytes(), signature };
    signatures.verify_issuer(&signed, kid, embedded);
    Ok(())
}

fn embedded_key(receipt: &Json<'_>) -> Option<Key> {
    [receipt.at("/payload"), receipt].into_iter().find_map(|holder| {
        let written =
            ["/public_key", "/verification_key"].into_iter().find_map(|path| holder.text(path)?.parse().ok());
        written.or_else(|| from_jwk(holder.at("/verification_jwk")))
    })
}

fn check_receipt(json: &Json<'_>, context: &Context<'_>) -> Result<Findings, Fault> {
    let (receipt, mut signatures, mut unsigned) =
        (Placed::alone(json), Signatures::new(context.trust), vec![]);
    verify(&receipt, &|_| None, &mut signatures, &mut unsigned)?;
    // An envelope's outer members are not signed, so nothing is read from them.
    let holders = if is_envelope(json) { vec![json.at("/payload")] } else { vec![json.at("/payload"), json] };
    let signed_value = |names: &[&str]| {
        let found =
            holders.iter().find_map(|holder| names.iter().find_map(|name| holder.get(name)?.as_str()));
        found.unwrap_or("(not stated)")
    };
    let (issuer, time) = (signed_value(&["issuer_id", "issuer"]), signed_value(&["issued_at", "timestamp"]));
    let (decision, tool) = (signed_value(&["decision"]), signed_value(&["tool_name", "tool"]));
    let mut notes = vec![];
    if is_envelope(json) && json.text("/payload/issuer_id") != json.text("/signature/kid") {
        notes.push("The key's id differs from the signed issuer_id. Some adapters write it so.".into());
    }
    let rows = [("Issuer", issuer), ("Decision", decision), ("Tool", tool), ("Time", time)];
    Ok(signatures.complete(Findings {
        claim: Some(format!("the gateway {issuer} decided \"{decision}\" on the tool {tool} at {time}")),
        checks: unfollowed_link(json.at(LINK), context),
        facts: rows.map(|(label, value)| Fact::new(label, value)).to_vec(),
        unsigned,
        notes,
        ..Findings::default()
    }))
}

fn check_log(lines: &[Json<'_>], context: &Context<'_>) -> Result<Findings, Fault> {
    let (lines, mut signatures, mut unsigned) =
        (Placed::all("", lines), Signatures::new(context.trust), vec![]);
    lines.iter().try_for_each(|line| verify(line, &|_| None, &mut signatures, &mut unsigned))?;
    let mut notes = vec![TAIL_MAY_BE_CUT.into(), "So could entries from its start.".into()];
    let restarts = lines.iter().skip(1).filter(|line| line.json.at(LINK).is_null()).count();
    if restarts > 0 {
        notes.push(format!(
            "The chain starts anew at {}, and entries could be missing before each.",
            count(restarts, "line")
        ));
    }
    let decisions = count_distinct(lines.iter().filter_map(|line| signature_of(line.json)), &mut notes);
    let links = lines.windows(2).try_for_each(|pair| require_link(&pair[0], &pair[1]));
    Ok(signatures.complete(Findings {
        checks: vec![CHAIN.judged(links, "Each link is the hash of the line before it.")],
        claim: Some(format!("a gateway logged {} on tool calls", count(decisions, "decision"))),
        unsigned,
        notes,
        ..Findings::default()
    }))
}

fn require_link(previous: &Placed<'_>, line: &Placed<'_>) -> Result<(), Fault> {
    if line.json.at(LINK).is_null() {
        return Ok(());
    }
    let link = line.json.at(LINK).describe();
    let (link, expected) = (link.strip_prefix("sha256:").unwrap_or(&link), previous.json.hash().hex());
    let is_of_payload = link != expected && previous.json.at("/payload").hash().is(link);
    (if is_of_payload { PAYLOAD_LINK } else { BROKEN_LINK }).same(&line.pointer(LINK), &expected, link)
}

fn check_bundle(json: &Json<'_>, context: &Context<'_>) -> Result<Findings, Fault> {
    let (bundle, mut signatures) = (Placed::alone(json), Signatures::new(context.trust));
    bundle.require_unique_members()?;
    bundle.require(json.at("/version").as_u64() == Some(1), "/version", "1")?;
    bundle.require(matches!(json.at("/receipts"), Json::Array(_)), "/receipts", "a list")?;
    bundle.require(matches!(json.at("/anchors"), Json::Array(_) | Json::Null), "/anchors", "a list")?;
    let keys = ExpectedKey::from_jwks(json.at("/verification/signing_keys"));
    let (named, first) = (by_kid(&keys), keys.first().map(|first| first.key));
    let listed = |kid: Option<&str>| kid.and_then(|kid| named.get(kid).copied()).or(first);
    let mut unsigned = bundle.members_but(&["format", "version", "receipts", "anchors"]);
    for list in ["/receipts", "/anchors"] {
        let receipts = Placed::all(list, json.at(list).items());
        receipts.iter().try_for_each(|receipt| verify(receipt, &listed, &mut signatures, &mut unsigned))?;
    }
    let mut notes = vec![
        "The bundle itself is not signed: receipts could have been removed or reordered unnoticed.".into(),
    ];
    let decisions = count_distinct(json.at("/receipts").items().iter().filter_map(signature_of), &mut notes);
    let claim = Some(format!("a gateway made {} on tool calls", count(decisions, "decision")));
    Ok(signatures.complete(Findings { claim, notes, unsigned, ..Findings::default() }))
}
