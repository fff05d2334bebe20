//! EAS off-chain attestations, as JSON and as share links.

use miniz_oxide::inflate::decompress_to_vec_zlib_with_limit;
use percent_encoding::percent_decode_str;

use super::{
    Context, Format, Outcome,
    receipts::{Placed, SIGNATURE, findings},
};
use crate::{
    Key, Time, Unreadable,
    check::{Fact, Fault, Kind, Rule},
    crypto::ethereum::{self, Address, Field, bytes_from_0x, eip712_word, from_0x, keccak, to_0x},
    input::link::not_inflated,
    json::{Json, object},
    key::any_base64,
    limits,
    report::Findings,
    text::abbreviate,
    trust::SigningKey,
};

const FORMAT: &str = "eas.offchain_attestation";
const DOMAIN_NAME: &str = "EAS Attestation";
const LINK_MARK: &str = "#attestation=";
const UID: Kind = Kind { id: "uid", title: "Attestation id" };
const OTHER_UID: Rule =
    Rule("eas.uid_mismatch", "The attestation's id does not follow from its content, so one was edited.");

/// Version 2's fields. Version 1 lacks the last, and version 0 the first too.
const FIELDS: [Field; 9] = [
    ("uint16", "version"),
    ("bytes32", "schema"),
    ("address", "recipient"),
    ("uint64", "time"),
    ("uint64", "expirationTime"),
    ("bool", "revocable"),
    ("bytes32", "refUID"),
    ("bytes", "data"),
    ("bytes32", "salt"),
];

pub(super) struct Eas;

impl Format for Eas {
    fn document(&self, json: &Json<'_>, context: &Context<'_>) -> Option<Outcome> {
        (json.text("/sig/domain/name") == Some(DOMAIN_NAME)).then(|| check(json, context))
    }

    fn text(&self, text: &str, context: &Context<'_>) -> Option<Outcome> {
        let (_, encoded) = text.split_once(LINK_MARK).filter(|_| !text.starts_with(['{', '[', '<']))?;
        if encoded.contains(LINK_MARK) {
            return Some(Err(Unreadable::SeveralLinks));
        }
        let mut outcome = check_link(encoded.split_whitespace().next().unwrap_or_default(), context);
        if let (Ok(findings), true) = (&mut outcome, text.contains(char::is_whitespace)) {
            findings
                .notes
                .push("Only the link is checked. Anyone could have written the text around it.".into());
        }
        Some(outcome)
    }
}

fn fields(version: u64) -> &'static [Field] {
    match version {
        0 => &FIELDS[1..8],
        1 => &FIELDS[..8],
        _ => &FIELDS,
    }
}

fn declarations(version: u64) -> Json<'static> {
    fields(version)
        .iter()
        .map(|(kind, name)| object! { "name": *name, "type": *kind })
        .collect::<Vec<_>>()
        .into()
}

fn integer(json: &Json<'_>) -> Option<u64> {
    Some(u64::from_be_bytes(*eip712_word("uint64", json)?.last_chunk()?))
}

fn check_link(encoded: &str, context: &Context<'_>) -> Outcome {
    let deflated = any_base64(&percent_decode_str(encoded).decode_utf8_lossy()).ok_or(Unreadable::BadLink)?;
    let inflated = decompress_to_vec_zlib_with_limit(&deflated, limits::PROOF_BYTES).map_err(not_inflated)?;
    let list = str::from_utf8(&inflated)
        .ok()
        .and_then(|text| Json::parse(text).ok())
        .filter(|it| it.items().len() >= 15);
    let list = list.ok_or(Unreadable::BadLink)?;
    let first_try = check(&package(&list, "Attest"), context)?;
    // A version 0 link does not say which of the two struct names was signed.
    let failed = |findings: &Findings| findings.checks.iter().any(|check| check.code.is_some());
    let second_try =
        failed(&first_try).then(|| check(&package(&list, "Attestation"), context)).transpose()?;
    Ok(second_try.filter(|findings| !failed(findings)).unwrap_or(first_try))
}

/// The JSON package that a link's list stands for.
fn package<'a>(list: &Json<'a>, struct_name: &'static str) -> Json<'a> {
    let item = |index: usize| list.items().get(index).cloned().unwrap_or_default();
    let or_zeros = |index, bytes| {
        if item(index).as_str() == Some("0") { to_0x(&vec![0; bytes]).into() } else { item(index) }
    };
    let mut types = object! {};
    types.set(struct_name, declarations(integer(&item(16)).unwrap_or_default()));
    let message = object! {
        "version": item(16), "schema": item(8), "recipient": or_zeros(9, 20), "time": item(10),
        "expirationTime": item(11), "revocable": item(13), "refUID": or_zeros(12, 32), "data": item(14), "salt": item(17),
    };
    let sig = object! {
        "domain": object! { "name": DOMAIN_NAME, "version": item(0), "chainId": item(1), "verifyingContract": item(2) },
        "primaryType": struct_name,
        "types": types,
        "signature": object! { "r": item(3), "s": item(4), "v": item(5) },
        "uid": item(7),
        "message": message.without_nulls(),
    };
    object! { "sig": sig, "signer": item(6) }
}

fn check(json: &Json<'_>, context: &Context<'_>) -> Outcome {
    match integer(json.at("/sig/message/version")).unwrap_or_default() {
        version @ 3.. => Err(Unreadable::NewerVersion(format!("EAS attestation {version}"))),
        version => Ok(findings(FORMAT, || check_version(&Placed::alone(json), version, context))),
    }
}

fn check_version(package: &Placed<'_>, version: u64, context: &Context<'_>) -> Result<Findings, Fault> {
    package.require_unique_members()?;
    let (sig, message) = (package.child("/sig"), package.child("/sig/message"));
    message.read("/version", "0, 1 or 2", |it| integer(it).or(it.is_null().then_some(0)))?;
    let struct_name = struct_name(&sig, version)?;
    let domain =
        ethereum::eip712_domain(sig.json.at("/domain")).map_err(|error| error.under("/sig/domain"))?;
    let content = ethereum::eip712_struct(struct_name, fields(version), message.json)
        .map_err(|e| e.under("/sig/message"))?;
    let parts = if sig.json.get("signature").is_some() { sig.child("/signature") } else { sig.child("") };
    let recovered = recover(&parts, &ethereum::eip712_digest(&domain, &content))?;
    let named: Address =
        package.read("/signer", "an address", |it| from_0x(it.as_str()?).filter(|it| *it != [0; 20]))?;

    // An address that the user trusts takes the place of the one that the file names.
    let trusted = recovered.filter(|address| context.trust.holder_of(&[Key::Address(*address)]).is_some());
    let attester =
        SigningKey { role: "attester", key: Key::Address(trusted.unwrap_or(named)), path: "/signer".into() };
    let signature = match recovered == trusted.or(Some(named)) {
        true => SIGNATURE.passed("The attestation is unchanged since it was signed."),
        false => {
            let found = recovered
                .map_or("no valid signature".into(), |address| format!("a signature by {}", to_0x(&address)));
            SIGNATURE.failed(Fault::bad_signature(
                "signature.invalid",
                &parts.path,
                "the attestation",
                &to_0x(&named),
                &found,
            ))
        }
    };
    let uid = OTHER_UID.same("/sig/uid", &uid(&message, version)?, sig.text("/uid")?);

    let mut unsigned = package.members_but(if trusted.is_some() { &["sig"] } else { &["sig", "signer"] });
    let mut covered = vec!["domain", "types", "message", "uid", "signature"];
    covered.extend((version > 0).then_some("primaryType"));
    if parts.path == sig.path {
        covered.extend(["v", "r", "s"]);
    } else {
        unsigned.extend(parts.members_but(&["v", "r", "s"]));
    }
    unsigned.extend(sig.members_but(&covered));
    unsigned.extend(sig.child("/domain").members_but(&["name", "version", "chainId", "verifyingContract"]));
    unsigned.extend(message.members_but(&fields(version).iter().map(|(_, name)| *name).collect::<Vec<_>>()));
    let mut described = describe(&sig, attester.key);
    // The id hashes the schema's spelling, and the signature only its bytes.
    if message.text("/schema")?.contains(char::is_uppercase) {
        unsigned.push("/sig/uid".into());
        described.notes.push(
            "The schema is in upper case, which changes the id. A revocation may stand under another id."
                .into(),
        );
    }
    Ok(Findings {
        checks: vec![
            signature.with("Address recovered", &recovered.map_or("none".into(), |address| to_0x(&address))),
            UID.judged(uid, "The id follows from the content."),
            context.trust.check_signers(std::slice::from_ref(&attester)),
        ],
        signers: vec![context.trust.signer(attester.role, attester.key)],
        unsigned,
        ..described
    })
}

fn struct_name<'a>(sig: &Placed<'a>, version: u64) -> Result<&'a str, Fault> {
    let [(name, declared)] = sig.json.at("/types").members() else {
        return Err(sig.wrong("/types", "one struct"));
    };
    let is_allowed = match (sig.text("/primaryType")?, &**name) {
        ("Attest", "Attest") => true,
        ("Attestation", "Attest" | "Attestation") => version == 0,
        _ => false,
    };
    sig.require(is_allowed, "/primaryType", "Attest, and a struct of that name")?;
    let rule =
        Rule("eas.types_mismatch", "The list of signed fields is not the one that this version of EAS has.");
    rule.same_json(&format!("/sig/types/{name}"), &declarations(version), declared)?;
    Ok(name)
}

fn recover(parts: &Placed<'_>, digest: &[u8; 32]) -> Result<Option<Address>, Fault> {
    let word = |pointer| parts.read(pointer, "32 bytes of hex", |it| from_0x::<32>(it.as_str()?));
    let v = parts.read("/v", "27 or 28", |it| integer(it).filter(|v| matches!(v, 0 | 1 | 27 | 28)))?;
    Ok(ethereum::recover(digest, &[word("/r")?, word("/s")?].concat(), matches!(v, 1 | 28)))
}

fn uid(message: &Placed<'_>, version: u64) -> Result<String, Fault> {
    let bytes = |pointer| message.read(pointer, "hex", |it| bytes_from_0x(it.as_str()?));
    let seconds = |pointer| message.read(pointer, "seconds", integer).map(u64::to_be_bytes);
    Ok(to_0x(&keccak(&[
        &version.to_be_bytes()[if version > 0 { 6 } else { 8 }..],
        message.text("/schema")?.as_bytes(),
        &bytes("/recipient")?,
        &[0; 20],
        &seconds("/time")?,
        &seconds("/expirationTime")?,
        &[u8::from(*message.json.at("/revocable") == Json::Bool(true))],
        &bytes("/refUID")?,
        &bytes("/data")?,
        &if version == 2 { bytes("/salt")? } else { vec![] },
        &[0; 4],
    ])))
}

fn describe(sig: &Placed<'_>, attester: Key) -> Findings {
    let time = |pointer| match integer(sig.json.at(pointer)) {
        Some(0) => "never".into(),
        seconds => {
            seconds.and_then(Time::from_unix_seconds).map_or_else(|| sig.shown(pointer), Time::readable)
        }
    };
    let short = |pointer| abbreviate(&sig.shown(pointer));
    let mut facts = Fact::pick(
        sig.json,
        &[
            ("Recipient", "/message/recipient"),
            ("Schema", "/message/schema"),
            ("Data", "/message/data"),
            ("Refers to", "/message/refUID"),
            ("Chain id", "/domain/chainId"),
            ("Contract", "/domain/verifyingContract"),
            ("Contract version", "/domain/version"),
        ],
    );
    facts.push(Fact::new("Expires", &time("/message/expirationTime")));
    Findings {
        claim: Some(format!(
            "the address {} attested to data of the schema {} about {} on {}",
            abbreviate(&attester.to_string()),
            short("/message/schema"),
            short("/message/recipient"),
            time("/message/time")
        )),
        facts,
        notes: vec!["Whether it was revoked shows only on chain. Its expiry is shown, and does not change the verdict.".into()],
        ..Findings::default()
    }
}
