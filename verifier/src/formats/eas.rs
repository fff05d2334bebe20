//! EAS off-chain attestations, as JSON and as share links.

use miniz_oxide::inflate::decompress_to_vec_zlib_with_limit;
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::{
    Content, Context, Format,
    eip712::{self, Field},
    evidence::{CheckedClaim, Claim, Evidence},
    placed::{Placed, Shown, bytes_type},
    signatures::SIGNATURE,
};
use crate::{
    check::{Check, CheckName, Fact, Fault, Requirement},
    crypto::{
        address::{Address, bytes_from_0x, from_0x, to_0x},
        ethereum::{self, keccak},
    },
    json::{Json, object},
    key::{Key, any_base64},
    limits,
    source::Unreadable,
    text::abbreviate,
    time::Time,
    trust::SigningKey,
};

const FORMAT: &str = "eas.offchain_attestation";
const DOMAIN_NAME: &str = "EAS Attestation";
const LINK_MARK: &str = "#attestation=";
const UID: CheckName = CheckName::new("uid", "Attestation id");
const OTHER_UID: Requirement = Requirement(
    "eas.uid_mismatch",
    "The attestation's id does not follow from its content, so one was edited.",
);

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

bytes_type!(Hex, "0x and {} bytes of hex", |text| from_0x(text));

#[derive(Deserialize)]
struct Package<'a> {
    signer: Address,
    #[serde(borrow)]
    sig: Attestation<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Attestation<'a> {
    domain: Domain,
    primary_type: &'a str,
    message: Message<'a>,
    uid: &'a str,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Domain {
    version: Shown,
    chain_id: Shown,
    verifying_contract: Shown,
}

/// Its times may be numbers or decimal strings.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message<'a> {
    schema: &'a str,
    recipient: &'a str,
    time: Shown,
    expiration_time: Shown,
    revocable: bool,
    #[serde(rename = "refUID")]
    ref_uid: &'a str,
    data: &'a str,
    salt: Shown,
}

#[derive(Deserialize)]
struct SignatureParts {
    r: Hex<32>,
    s: Hex<32>,
    v: Shown,
}

pub(super) struct Eas;

impl Format for Eas {
    fn recognises(&self, content: &Content<'_>) -> bool {
        match content {
            Content::Document(json) => json.text("/sig/domain/name") == Some(DOMAIN_NAME),
            Content::Text(text) => !text.starts_with(['{', '[', '<']) && text.contains(LINK_MARK),
            Content::Log(_) | Content::Archive(_) => false,
        }
    }

    fn verify<'t>(
        &self,
        content: &'t Content<'t>,
        context: &Context<'t>,
    ) -> Result<Evidence<'t>, Unreadable> {
        let checked = match content {
            Content::Document(json) => check(json, context)?,
            Content::Text(text) => check_link(text, context)?,
            Content::Log(_) | Content::Archive(_) => return Err(Unreadable::OtherJson),
        };
        Ok(Evidence::of_claim(FORMAT, checked))
    }
}

/// The inner error is a fault in the structure.
type Checked = Result<Result<CheckedClaim, Fault>, Unreadable>;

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
    Some(u64::from_be_bytes(*eip712::word("uint64", json)?.last_chunk()?))
}

fn check_link(text: &str, context: &Context<'_>) -> Checked {
    let [_, after_mark] = text.splitn(3, LINK_MARK).collect::<Vec<_>>()[..] else {
        return Err(Unreadable::SeveralLinks);
    };
    let encoded = after_mark.split_whitespace().next().unwrap_or_default();
    let deflated = any_base64(&percent_decode_str(encoded).decode_utf8_lossy()).ok_or(Unreadable::BadLink)?;
    let inflated =
        decompress_to_vec_zlib_with_limit(&deflated, limits::PROOF_BYTES).map_err(Unreadable::of_link)?;
    let list = str::from_utf8(&inflated)
        .ok()
        .and_then(|text| Json::parse(text).ok())
        .filter(|it| it.items().len() >= 15);
    let list = list.ok_or(Unreadable::BadLink)?;
    let first_try = check(&package(&list, "Attest"), context)?;
    // A version 0 link does not say which of the two struct names was signed.
    let holds = |checked: &Result<CheckedClaim, Fault>| {
        checked.as_ref().is_ok_and(|it| !it.checks.iter().any(Check::is_failed))
    };
    let second_try =
        (!holds(&first_try)).then(|| check(&package(&list, "Attestation"), context)).transpose()?;
    let mut checked = second_try.filter(holds).unwrap_or(first_try);
    if let (Ok(checked), true) = (&mut checked, text.contains(char::is_whitespace)) {
        checked
            .claim
            .notes
            .push("Only the link is checked. Anyone could have written the text around it.".into());
    }
    Ok(checked)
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

fn check(json: &Json<'_>, context: &Context<'_>) -> Checked {
    match integer(json.at("/sig/message/version")).unwrap_or_default() {
        version @ 3.. => Err(Unreadable::NewerVersion(format!("EAS attestation {version}"))),
        version => Ok(check_version(&Placed::alone(json), version, context)),
    }
}

fn check_version(package: &Placed<'_>, version: u64, context: &Context<'_>) -> Result<CheckedClaim, Fault> {
    package.require_unique_members()?;
    let Package { signer: named, sig: attestation } = package.model()?;
    package.require(named != Address([0; 20]), "/signer", "an address")?;
    let sig = package.child("/sig");
    let message = package.child("/sig/message");
    let stated = message.child("/version");
    stated.require(stated.json.is_null() || integer(stated.json).is_some(), "", "0, 1 or 2")?;
    let struct_name = struct_name(&sig, attestation.primary_type, version)?;
    let domain = eip712::domain_hash(sig.json.at("/domain")).map_err(|error| error.under("/sig/domain"))?;
    let content = eip712::struct_hash(struct_name, fields(version), message.json)
        .map_err(|e| e.under("/sig/message"))?;
    let parts = if sig.json.get("signature").is_some() { sig.child("/signature") } else { sig.child("") };
    let recovered = recover(&parts, &eip712::digest(&domain, &content))?;

    // An address that the user trusts takes the place of the one that the file names.
    let trusted = recovered.filter(|address| context.trust.holder_of(&[Key::Address(address.0)]).is_some());
    let attester = SigningKey {
        role: "attester",
        key: Key::Address(trusted.unwrap_or(named).0),
        path: "/signer".into(),
    };
    let signature = match recovered == trusted.or(Some(named)) {
        true => SIGNATURE.passed("The attestation is unchanged since it was signed."),
        false => {
            let found =
                recovered.map_or("no valid signature".into(), |address| format!("a signature by {address}"));
            SIGNATURE.failed(Fault::bad_signature(
                "signature.invalid",
                &parts.path,
                "the attestation",
                &named.to_string(),
                &found,
            ))
        }
    };
    let uid = attestation.message.uid(version).ok_or_else(|| message.wrong("", "hex and whole seconds"))?;
    let uid = OTHER_UID.same("/sig/uid", &uid, attestation.uid);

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
    let mut claim = describe(&attestation, attester.key);
    // The id hashes the schema's spelling, and the signature only its bytes.
    if attestation.message.schema.contains(char::is_uppercase) {
        unsigned.push("/sig/uid".into());
        claim.notes.push(
            "The schema is in upper case, which changes the id. A revocation may stand under another id."
                .into(),
        );
    }
    Ok(CheckedClaim {
        checks: vec![
            signature
                .with("Address recovered", &recovered.map_or("none".into(), |address| address.to_string())),
            UID.judged(uid, "The id follows from the content."),
            context.trust.check_signers(std::slice::from_ref(&attester)),
        ],
        signers: vec![context.trust.signer(attester.role, attester.key)],
        claim: Claim { unsigned, ..claim },
    })
}

fn struct_name<'a>(sig: &Placed<'a>, primary_type: &str, version: u64) -> Result<&'a str, Fault> {
    let [(name, declared)] = sig.json.at("/types").members() else {
        return Err(sig.wrong("/types", "one struct"));
    };
    let is_allowed = match (primary_type, &**name) {
        ("Attest", "Attest") => true,
        ("Attestation", "Attest" | "Attestation") => version == 0,
        _ => false,
    };
    sig.require(is_allowed, "/primaryType", "Attest, and a struct of that name")?;
    let rule = Requirement(
        "eas.types_mismatch",
        "The list of signed fields is not the one that this version of EAS has.",
    );
    rule.same_json(&format!("/sig/types/{name}"), &declarations(version), declared)?;
    Ok(name)
}

fn recover(placed: &Placed<'_>, digest: &[u8; 32]) -> Result<Option<Address>, Fault> {
    let SignatureParts { r, s, v } = placed.model()?;
    let v =
        number(&v).filter(|v| matches!(v, 0 | 1 | 27 | 28)).ok_or_else(|| placed.wrong("/v", "27 or 28"))?;
    Ok(ethereum::recover(digest, &[r.0, s.0].concat(), matches!(v, 1 | 28)))
}

fn number(value: &Shown) -> Option<u64> {
    value.value()?.parse().ok()
}

impl Message<'_> {
    fn uid(&self, version: u64) -> Option<String> {
        Some(to_0x(&keccak(&[
            &version.to_be_bytes()[if version > 0 { 6 } else { 8 }..],
            self.schema.as_bytes(),
            &bytes_from_0x(self.recipient)?,
            &[0; 20],
            &number(&self.time)?.to_be_bytes(),
            &number(&self.expiration_time)?.to_be_bytes(),
            &[u8::from(self.revocable)],
            &bytes_from_0x(self.ref_uid)?,
            &bytes_from_0x(self.data)?,
            &if version == 2 { bytes_from_0x(self.salt.value()?)? } else { vec![] },
            &[0; 4],
        ])))
    }
}

fn describe(Attestation { domain, message, .. }: &Attestation<'_>, attester: Key) -> Claim {
    let time = |value: &Shown| match number(value) {
        Some(0) => "never".into(),
        seconds => {
            seconds.and_then(Time::from_unix_seconds).map_or_else(|| value.to_string(), Time::readable)
        }
    };
    let facts = Fact::present([
        ("Recipient", Some(message.recipient)),
        ("Schema", Some(message.schema)),
        ("Data", Some(message.data)),
        ("Refers to", Some(message.ref_uid)),
        ("Chain id", domain.chain_id.value()),
        ("Contract", domain.verifying_contract.value()),
        ("Contract version", domain.version.value()),
        ("Expires", Some(&time(&message.expiration_time))),
    ]);
    let [attester, schema, recipient] =
        [&attester.to_string(), message.schema, message.recipient].map(abbreviate);
    let clause = format!(
        "the address {attester} attested to data of the schema {schema} about {recipient} on {}",
        time(&message.time)
    );
    let notes = vec![
        "Whether it was revoked shows only on chain. Its expiry is shown, and does not change the verdict."
            .into(),
    ];
    Claim { clause, facts, notes, ..Claim::default() }
}
