//! Agent Receipts (Obsigna): single receipts, and chains with key rotation.

use base64::{Engine as _, engine::general_purpose::URL_SAFE_NO_PAD};

use super::{
    CheckLog, Context, Format, Outcome,
    receipts::{BROKEN_LINK, CHAIN, Placed, Signatures, Signed, TAIL_MAY_BE_CUT, findings, unfollowed_link},
};
use crate::{
    Key, Unreadable,
    check::{Fact, Fault, Rule},
    crypto::Sha256,
    json::{Json, first_repeat},
    report::Findings,
    text::count,
};

const NEWEST_VERSION: (u32, u32) = (0, 6);
const PLACE: &str = "/credentialSubject/chain";
const ROTATION: &str = "/credentialSubject/keyRotation";

const HEAD_CUT: Rule =
    Rule("chain.head_cut", "The chain does not start at its first receipt. Ask for the whole chain.");
const AFTER_END: Rule = Rule("chain.after_terminal", "A receipt follows the one that closed the chain.");

pub(super) struct AgentReceipts;

impl Format for AgentReceipts {
    fn document(&self, json: &Json<'_>, context: &Context<'_>) -> Option<Outcome> {
        is_receipt(json).then(|| {
            require_known_version(json)?;
            Ok(findings("agent_receipts.receipt", || check_receipt(&Placed::alone(json), context)))
        })
    }

    fn log_starting_with(&self, first: &Json<'_>) -> Option<CheckLog> {
        is_receipt(first).then_some(|receipts, context| {
            receipts.iter().try_for_each(require_known_version)?;
            Ok(findings("agent_receipts.chain", || check_chain(&Placed::all("", receipts), context)))
        })
    }
}

fn is_receipt(json: &Json<'_>) -> bool {
    json.at("/type").items().iter().any(|name| name.as_str() == Some("AgentReceipt"))
}

fn require_known_version(json: &Json<'_>) -> Result<(), Unreadable> {
    let version = json.text("/version").unwrap_or_default();
    let mut numbers = version.split('.').map_while(|number| number.parse::<u32>().ok());
    match numbers.next().zip(numbers.next()) > Some(NEWEST_VERSION) {
        true => Err(Unreadable::NewerVersion(format!("Agent Receipts {version}"))),
        false => Ok(()),
    }
}

fn multibase<const N: usize>(json: &Json<'_>) -> Option<[u8; N]> {
    URL_SAFE_NO_PAD.decode(json.as_str()?.strip_prefix('u')?).ok()?.try_into().ok()
}

/// Verifies under `active`, or else finds the issuer's key. It gives the signed bytes' hash, and the key.
fn verify(
    receipt: &Placed<'_>,
    active: Option<Key>,
    signatures: &mut Signatures<'_>,
    unsigned: &mut Vec<String>,
) -> Result<(Sha256, Option<Key>), Fault> {
    receipt.require_unique_members()?;
    receipt.require(is_receipt(receipt.json), "/type", "a list with AgentReceipt")?;
    receipt.require_text("/proof/type", "Ed25519Signature2020")?;
    let signature = receipt.read("/proof/proofValue", "u and 64 bytes of base64url", multibase)?;

    let mut signed = receipt.json.clone().without("proof");
    // Nulls are dropped before signing, and JCS rounds huge integers.
    let link = receipt.pointer(&format!("{PLACE}/previous_receipt_hash"));
    let mut loose = vec![];
    signed.collect_pointers(&receipt.path, |value| value.is_null() || value.is_huge_integer(), &mut loose);
    unsigned.extend(loose.into_iter().filter(|pointer| *pointer != link));
    unsigned.extend(receipt.child("/proof").members_but(&["type", "proofValue"]));
    signed.drop_nulls_deeply();
    if let Some(place) = signed.at_mut(PLACE).filter(|place| place.get("previous_receipt_hash").is_none()) {
        place.set("previous_receipt_hash", Json::Null);
    }

    let signed =
        Signed { path: receipt.pointer("/proof/proofValue"), message: &signed.canonical_bytes(), signature };
    let did_key = receipt
        .json
        .text("/issuer/id")
        .filter(|id| id.starts_with("did:key:"))
        .and_then(|id| id.parse().ok());
    let key = match active {
        Some(key) => {
            signatures.verify_under(key, &signed);
            active
        }
        None => signatures.verify_issuer(&signed, None, did_key),
    };
    Ok((Sha256::of(signed.message), key))
}

fn check_receipt(receipt: &Placed<'_>, context: &Context<'_>) -> Result<Findings, Fault> {
    let (mut signatures, mut unsigned) = (Signatures::new(context.trust), vec![]);
    verify(receipt, None, &mut signatures, &mut unsigned)?;
    let table = [
        ("Issuer", "/issuer/id"),
        ("Action", "/credentialSubject/action/type"),
        ("For", "/credentialSubject/principal/id"),
        ("Outcome", "/credentialSubject/outcome/status"),
        ("Time", "/issuanceDate"),
        ("Resource", "/credentialSubject/action/target/resource"),
    ];
    let [issuer, action, principal, outcome, time, _] = table.map(|(_, pointer)| receipt.shown(pointer));
    Ok(signatures.complete(Findings {
        claim: Some(format!(
            "the agent {issuer} did {action} for {principal}, with the outcome {outcome}, at {time}"
        )),
        checks: unfollowed_link(receipt.json.at(PLACE).at("/previous_receipt_hash"), context),
        facts: Fact::pick(receipt.json, &table),
        notes: vec!["A receipt on its own says nothing of the others in its chain.".into()],
        unsigned,
        ..Findings::default()
    }))
}

fn check_chain(receipts: &[Placed<'_>], context: &Context<'_>) -> Result<Findings, Fault> {
    let (mut signatures, mut unsigned, mut notes) = (Signatures::new(context.trust), vec![], vec![]);
    let (mut links, mut active, mut previous) = (Ok(()), None, None);
    for receipt in receipts {
        let (hash, key) = verify(receipt, active, &mut signatures, &mut unsigned)?;
        links = links.and_then(|()| require_link(previous.as_ref(), &receipt.child(PLACE)));
        (active, previous) = (key, Some((hash, receipt.child(PLACE))));
        if let (Some(Key::Ed25519(old)), false) = (key, receipt.json.at(ROTATION).is_null()) {
            let new = rotate(&receipt.child(ROTATION), &old)?;
            signatures.name("issuer, after a signed handover", new);
            active = Some(new);
        }
    }
    let last = previous.map_or(&Json::Null, |(_, place)| place.json);
    let end = match (last.at("/terminal"), last.text("/status")) {
        (Json::Bool(true), Some("interrupted")) => "interrupted",
        (Json::Bool(true), _) => "complete",
        _ => "unknown",
    };
    if end == "unknown" {
        notes.push(format!("No receipt closes the chain. {TAIL_MAY_BE_CUT}"));
    }
    let keys: Vec<&str> =
        receipts.iter().filter_map(|it| it.json.text("/credentialSubject/action/idempotency_key")).collect();
    if let Some(key) = first_repeat(keys.iter().copied()) {
        notes.push(format!(
            "The idempotency key \"{}\" occurs twice: an action was retried.",
            crate::text::clip(key, 80)
        ));
    }
    let issuer = receipts.first().map(|first| first.shown("/issuer/id")).unwrap_or_default();
    Ok(signatures.complete(Findings {
        checks: vec![CHAIN.judged(links, "Each receipt follows from the one before it.")],
        claim: Some(format!("the agent {issuer} recorded {} in one chain", count(receipts.len(), "action"))),
        facts: [Fact::pick(last, &[("Chain", "/chain_id")]), vec![Fact::new("End", end)]].concat(),
        unsigned,
        notes,
        ..Findings::default()
    }))
}

fn require_link(previous: Option<&(Sha256, Placed<'_>)>, place: &Placed<'_>) -> Result<(), Fault> {
    let (link, link_path) =
        (place.json.at("/previous_receipt_hash"), place.pointer("/previous_receipt_hash"));
    let sequence =
        |place: &Placed<'_>| place.read("/sequence", "a number from 1", |it| it.as_u64().filter(|n| *n > 0));
    let Some((hash, before)) = previous else {
        return sequence(place)
            .and_then(|_| HEAD_CUT.require(link.is_null(), &link_path, "null", &link.describe()));
    };
    BROKEN_LINK.same(&link_path, &hash.prefixed(), &link.describe())?;
    let expected = sequence(before)?.saturating_add(1).to_string();
    BROKEN_LINK.same(&place.pointer("/sequence"), &expected, &sequence(place)?.to_string())?;
    BROKEN_LINK.same(&place.pointer("/chain_id"), before.text("/chain_id")?, place.text("/chain_id")?)?;
    AFTER_END.require(
        *before.json.at("/terminal") != Json::Bool(true),
        &place.path,
        "nothing",
        "another receipt",
    )
}

/// The key that `old` hands over to.
fn rotate(rotation: &Placed<'_>, old: &[u8; 32]) -> Result<Key, Fault> {
    let new: [u8; 32] = rotation.read("/new_public_key", "u and 32 bytes of base64url", multibase)?;
    for (pointer, expected) in [
        ("/event_type", "key_rotated"),
        ("/signed_with", "old"),
        ("/old_algorithm", "ed25519"),
        ("/new_algorithm", "ed25519"),
        ("/old_key_fingerprint", &Sha256::of(old).prefixed()),
        ("/new_key_fingerprint", &Sha256::of(&new).prefixed()),
    ] {
        rotation.require_text(pointer, expected)?;
    }
    Ok(Key::Ed25519(new))
}
