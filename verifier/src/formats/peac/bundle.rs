//! A `peac-bundle/0.1` ZIP. Pointers start with the name of the file in it.

use std::collections::{BTreeMap, BTreeSet};

use super::jws::{Jws, WIRE_1};
use crate::{
    ExpectedKey, Key, Time, Unreadable,
    check::{Fact, Fault, Kind, Rule, require_exact_integers},
    crypto::Sha256,
    formats::{
        Context, Outcome,
        receipts::{MALFORMED, Placed, Signatures, by_kid, findings},
    },
    input::Packed,
    json::{Json, child_pointer},
    limits,
    report::Findings,
    text::count,
};

const VERSION: &str = "peac-bundle/0.1";
const MOST_FILES: usize = 10_000;
const MANIFEST: &str = "manifest.json";
const RECORDS: &str = "receipts.ndjson";
const KEYS: &str = "keys/keys.json";
const BUNDLE_SIGNATURE: &str = "bundle.sig";

const CONTENTS: Kind = Kind { id: "manifest", title: "Manifest" };
const STRAY_FILE: Rule =
    Rule(MALFORMED, "The archive holds a file that a PEAC bundle must not, or lacks one that it must.");
const CHANGED: Rule =
    Rule("peac.manifest_mismatch", "The bundle's content is not what its manifest lists: one was changed.");
const DISORDER: Rule = Rule("peac.record_order", "The bundle's records repeat an id, or are out of order.");
const NO_KEY: Rule = Rule("peac.key_missing", "The bundle lacks the key that one of its signatures names.");

type Files<'a> = BTreeMap<&'a str, Vec<u8>>;

/// The manifest's version, if this is a bundle.
pub(super) fn version(files: &[Packed<'_>]) -> Option<String> {
    let bytes = files.iter().find(|file| file.name == MANIFEST)?.inflate().ok()?;
    let manifest = Json::parse(str::from_utf8(&bytes).ok()?).ok()?;
    manifest.text("/version").filter(|version| version.starts_with("peac-bundle/")).map(Into::into)
}

pub(super) fn check(packed: &[Packed<'_>], context: &Context<'_>) -> Outcome {
    if let Some(version) = version(packed).filter(|version| version != VERSION) {
        return Err(Unreadable::NewerVersion(version));
    } else if packed.len() > MOST_FILES {
        return Err(Unreadable::TooManyEntries(MOST_FILES));
    } else if packed.iter().map(|file| file.size).sum::<usize>() > limits::PROOF_BYTES {
        return Err(Unreadable::UnpacksTooLarge(limits::PROOF_BYTES));
    }

    let unpacked: Vec<_> =
        packed.iter().map(|file| Ok((&*file.name, file.inflate()?))).collect::<Result<_, Unreadable>>()?;
    let records = unpacked.iter().filter(|(name, _)| *name == RECORDS).flat_map(|(_, bytes)| bytes);
    if records.filter(|byte| **byte == b'\n').count() > limits::CONTAINER_ENTRIES {
        return Err(Unreadable::TooManyEntries(limits::CONTAINER_ENTRIES));
    }
    let mut values = 0;
    let findings = findings("peac.bundle", || check_files(&by_name(unpacked)?, context, &mut values));
    if values > limits::JSON_VALUES { Err(Unreadable::TooManyValues) } else { Ok(findings) }
}

fn by_name(unpacked: Vec<(&str, Vec<u8>)>) -> Result<Files<'_>, Fault> {
    let mut files = Files::new();
    for (name, bytes) in unpacked {
        let is_known = [MANIFEST, RECORDS, BUNDLE_SIGNATURE].contains(&name)
            || name.starts_with("keys/")
            || name.starts_with("policy/");
        let is_plain = !name.contains('\\') && !name.split('/').any(|part| part == "..");
        let is_new = files.insert(name, bytes).is_none();
        STRAY_FILE.require(
            is_known && is_plain && is_new,
            &child_pointer("", name),
            "a bundle's own file, once",
            name,
        )?;
    }
    Ok(files)
}

fn text<'a>(files: &'a Files<'_>, name: &str) -> Result<&'a str, Fault> {
    let text = files.get(name).and_then(|bytes| str::from_utf8(bytes).ok());
    text.ok_or_else(|| STRAY_FILE.broken(&child_pointer("", name), "a file of UTF-8 text", "none"))
}

fn json<'a>(files: &'a Files<'_>, name: &str) -> Result<Json<'a>, Fault> {
    let path = child_pointer("", name);
    let json =
        Json::parse(text(files, name)?).map_err(|why| STRAY_FILE.broken(&path, "JSON", &why.to_string()))?;
    Placed { path: path.clone(), json: &json }.require_unique_members()?;
    require_exact_integers(MALFORMED, &json).map_err(|fault| fault.under(&path))?;
    Ok(json)
}

fn check_files(files: &Files<'_>, context: &Context<'_>, values: &mut usize) -> Result<Findings, Fault> {
    let manifest = Placed { path: format!("/{MANIFEST}"), json: &json(files, MANIFEST)? };
    let listed_keys = ExpectedKey::from_jwks(json(files, KEYS)?.at("/keys"));
    let listed_keys = by_kid(&listed_keys);
    let lines = text(files, RECORDS)?.lines().map(str::trim).filter(|line| !line.is_empty());
    let records = lines
        .enumerate()
        .map(|(index, line)| Ok((Jws::read(line, &format!("/{RECORDS}/{index}"), values)?, line)));
    let records: Vec<(Jws<'_>, &str)> = records.collect::<Result<_, Fault>>()?;

    let mut signatures = Signatures::new(context.trust);
    let mut verify = |jws: &Jws<'_>| -> Option<Key> {
        let kid = jws.header.text("/kid");
        let key = kid.and_then(|kid| listed_keys.get(kid).copied());
        match key {
            Some(key) => signatures.verify_under(key, &jws.signed),
            None => signatures.fail(NO_KEY.broken(
                &jws.signed.path,
                "a key in keys/keys.json",
                kid.unwrap_or("no kid"),
            )),
        }
        key
    };
    let issuers: BTreeSet<Key> = records.iter().filter_map(|(record, _)| verify(record)).collect();
    let seal = files
        .get(BUNDLE_SIGNATURE)
        .map(|_| Jws::read(text(files, BUNDLE_SIGNATURE)?.trim(), "/bundle.sig", values))
        .transpose()?;
    let bundler = seal.as_ref().and_then(&mut verify);

    let contents = require_listed_files(&manifest, files)
        .and_then(|()| require_listed_records(&manifest, &records))
        .and_then(|()| seal.as_ref().map_or(Ok(()), |seal| require_sealed(&manifest, seal)));
    // A trusted bundler vouches only for files that the manifest lists.
    let listed: BTreeSet<&str> =
        manifest.json.at("/files").items().iter().filter_map(|file| file.text("/path")).collect();
    let is_countersigned = bundler.is_some_and(|key| signatures.is_trusted(key))
        && listed.contains(RECORDS)
        && listed.contains(KEYS);
    for key in issuers {
        if is_countersigned {
            signatures.name("issuer", key)
        } else {
            signatures.anchor("issuer", key, "/keys~1keys.json")
        }
    }
    bundler.into_iter().for_each(|key| signatures.anchor("bundler", key, "/bundle.sig"));

    let is_covered = |name: &str| {
        name == RECORDS
            || (seal.is_some() && (listed.contains(name) || [MANIFEST, BUNDLE_SIGNATURE].contains(&name)))
    };
    let mut notes =
        vec!["Inside a bundle, each record's signature is checked, and its claims are not.".into()];
    if seal.is_none() || !listed.contains(RECORDS) {
        notes.push(
            "No signature covers the list of records: any could have been dropped without a trace.".into(),
        );
    }
    let issuer_names: BTreeSet<&str> =
        records.iter().filter_map(|(record, _)| record.payload.text("/iss")).collect();
    let issuer_names = issuer_names.into_iter().collect::<Vec<_>>().join(", ");
    Ok(signatures.complete(Findings {
        checks: vec![CONTENTS.judged(contents, "Every file and record is the one that the manifest lists.")],
        claim: Some(format!("this bundle holds {} by {issuer_names}", count(records.len(), "record"))),
        facts: vec![Fact::new("Issuers", &issuer_names), Fact::new("Records", &records.len().to_string())],
        unsigned: files.keys().filter(|name| !is_covered(name)).map(|name| child_pointer("", name)).collect(),
        notes,
        ..Findings::default()
    }))
}

fn require_listed_files(manifest: &Placed<'_>, files: &Files<'_>) -> Result<(), Fault> {
    let computed = manifest.json.clone().without("content_hash").hash().prefixed();
    CHANGED.same(&manifest.pointer("/content_hash"), &computed, manifest.text("/content_hash")?)?;
    let digests: BTreeMap<&str, (String, usize)> =
        files.iter().map(|(name, bytes)| (*name, (Sha256::of(bytes).prefixed(), bytes.len()))).collect();
    let digest = |name: &str| digests.get(name).map_or(("no such file", 0), |(hash, size)| (hash, *size));
    for file in Placed::all(&manifest.pointer("/files"), manifest.json.at("/files").items()) {
        let (hash, size) = digest(file.text("/path")?);
        CHANGED.same(&file.pointer("/sha256"), file.text("/sha256")?, hash)?;
        CHANGED.same(&file.pointer("/size"), &file.json.at("/size").describe(), &size.to_string())?;
    }
    for (pointer, name) in [("/policy_hash", "policy/policy.yaml"), ("/peac_txt_hash", "policy/peac.txt")] {
        if !manifest.json.at(pointer).is_null() {
            CHANGED.same(&manifest.pointer(pointer), manifest.text(pointer)?, digest(name).0)?;
        }
    }
    Ok(())
}

fn require_listed_records(manifest: &Placed<'_>, records: &[(Jws<'_>, &str)]) -> Result<(), Fault> {
    let (mut hashes, mut previous) = (BTreeMap::new(), String::new());
    for (index, (record, line)) in records.iter().enumerate() {
        let claims = Placed { path: format!("/{RECORDS}/{index}/payload"), json: &record.payload };
        let (id, hash) =
            (claims.text("/iss").and(claims.text("/jti"))?, Sha256::of(line.as_bytes()).prefixed());
        let issued = claims.read("/iat", "seconds", |it| match it {
            Json::Number(seconds) => Time::from_unix_seconds(*seconds as u64),
            _ => None,
        })?;
        let order = format!("{issued}|{id}|{hash}");
        DISORDER.require(order >= previous, &claims.pointer("/iat"), &format!("after {previous}"), &order)?;
        DISORDER.require(
            hashes.insert(id, hash).is_none(),
            &claims.pointer("/jti"),
            "an id of its own",
            id,
        )?;
        previous = order;
    }
    for listed in Placed::all(&manifest.pointer("/receipts"), manifest.json.at("/receipts").items()) {
        let hash = hashes.get(listed.text("/receipt_id")?).map_or("no such record", String::as_str);
        CHANGED.same(&listed.pointer("/receipt_hash"), listed.text("/receipt_hash")?, hash)?;
    }
    Ok(())
}

fn require_sealed(manifest: &Placed<'_>, seal: &Jws<'_>) -> Result<(), Fault> {
    CHANGED.same_or_absent("/bundle.sig/header/typ", Some(WIRE_1), seal.header.text("/typ"))?;
    CHANGED.same_or_absent(
        "/bundle.sig/payload/content_hash",
        manifest.json.text("/content_hash"),
        seal.payload.text("/content_hash"),
    )
}
