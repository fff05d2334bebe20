//! A `peac-bundle/0.1` ZIP. Pointers start with the name of the file in it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::jws::Jws;
use crate::{
    check::{CheckName, Fact, Fault, Requirement, require_exact_integers},
    crypto::Sha256,
    formats::{
        Context,
        evidence::{CheckedClaim, Claim, Evidence},
        placed::{Loose, MALFORMED, Placed},
        signatures::{ListedKeys, Signatures},
    },
    json::{Json, child_pointer},
    key::Key,
    limits,
    source::{Unreadable, archive::Packed},
    text::count,
    time::Time,
};

const VERSION: &str = "peac-bundle/0.1";
const MOST_FILES: usize = 10_000;
const MANIFEST: &str = "manifest.json";
const RECORDS: &str = "receipts.ndjson";
const KEYS: &str = "keys/keys.json";
const BUNDLE_SIGNATURE: &str = "bundle.sig";

const CONTENTS: CheckName = CheckName::new("manifest", "Manifest");
const STRAY_FILE: Requirement = Requirement(
    MALFORMED,
    "The archive holds a file that a PEAC bundle must not, or lacks one that it must.",
);
const CHANGED: Requirement = Requirement(
    "peac.manifest_mismatch",
    "The bundle's content is not what its manifest lists: one was changed.",
);
const DISORDER: Requirement =
    Requirement("peac.record_order", "The bundle's records repeat an id, or are out of order.");
const NO_KEY: Requirement =
    Requirement("peac.key_missing", "The bundle lacks the key that one of its signatures names.");

#[derive(Deserialize)]
struct Manifest<'a> {
    content_hash: &'a str,
    #[serde(default)]
    files: Vec<ListedFile<'a>>,
    #[serde(default)]
    receipts: Vec<ListedRecord<'a>>,
    policy_hash: Option<&'a str>,
    peac_txt_hash: Option<&'a str>,
}

#[derive(Deserialize)]
struct ListedFile<'a> {
    path: &'a str,
    sha256: &'a str,
    size: u64,
}

#[derive(Deserialize)]
struct ListedRecord<'a> {
    receipt_id: &'a str,
    receipt_hash: &'a str,
}

#[derive(Deserialize)]
struct KeyFile<'a> {
    #[serde(borrow)]
    keys: Loose<ListedKeys<'a>>,
}

/// What orders a bundle's records.
#[derive(Deserialize)]
struct Record<'a> {
    iss: &'a str,
    jti: &'a str,
    iat: f64,
}

type Files<'a> = BTreeMap<&'a str, Vec<u8>>;

/// The manifest's version, if this is a bundle.
pub(super) fn version(files: &[Packed<'_>]) -> Option<String> {
    let bytes = files.iter().find(|file| file.name == MANIFEST)?.inflate(limits::PROOF_BYTES).ok()?;
    let manifest = Json::parse(str::from_utf8(&bytes).ok()?).ok()?;
    manifest.text("/version").filter(|version| version.starts_with("peac-bundle/")).map(Into::into)
}

pub(super) fn check(packed: &[Packed<'_>], context: &Context<'_>) -> Result<Evidence<'static>, Unreadable> {
    if let Some(version) = version(packed).filter(|version| version != VERSION) {
        return Err(Unreadable::NewerVersion(version));
    } else if packed.len() > MOST_FILES {
        return Err(Unreadable::TooManyEntries(MOST_FILES));
    } else if packed.iter().map(|file| file.size).sum::<usize>() > limits::PROOF_BYTES {
        return Err(Unreadable::UnpacksTooLarge(limits::PROOF_BYTES));
    }

    let unpacked: Vec<_> = packed
        .iter()
        .map(|file| Ok((&*file.name, file.inflate(limits::PROOF_BYTES)?)))
        .collect::<Result<_, Unreadable>>()?;
    let records = unpacked.iter().filter(|(name, _)| *name == RECORDS).flat_map(|(_, bytes)| bytes);
    if records.filter(|byte| **byte == b'\n').count() > limits::CONTAINER_ENTRIES {
        return Err(Unreadable::TooManyEntries(limits::CONTAINER_ENTRIES));
    }
    let mut values = 0;
    let checked = by_name(unpacked).and_then(|files| check_files(&files, context, &mut values));
    match values > limits::JSON_VALUES {
        true => Err(Unreadable::TooManyValues(limits::JSON_VALUES)),
        false => Ok(Evidence::of_claim("peac.bundle", checked)),
    }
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

fn json<'a>(files: &'a Files<'_>, name: &str, values: &mut usize) -> Result<Json<'a>, Fault> {
    let path = child_pointer("", name);
    let json = Json::parse_counting(text(files, name)?, values)
        .map_err(|why| STRAY_FILE.broken(&path, "JSON", &why.to_string()))?;
    Placed { path: path.clone(), json: &json }.require_unique_members()?;
    require_exact_integers(MALFORMED, &json).map_err(|fault| fault.under(&path))?;
    Ok(json)
}

fn check_files(files: &Files<'_>, context: &Context<'_>, values: &mut usize) -> Result<CheckedClaim, Fault> {
    let placed = Placed { path: format!("/{MANIFEST}"), json: &json(files, MANIFEST, values)? };
    let manifest: Manifest<'_> = placed.model()?;
    let key_file = Placed { path: child_pointer("", KEYS), json: &json(files, KEYS, values)? };
    let listed_keys = key_file.model::<KeyFile<'_>>()?.keys.by_kid();
    let lines = text(files, RECORDS)?.lines().map(str::trim).filter(|line| !line.is_empty());
    let records = lines
        .enumerate()
        .map(|(index, line)| Ok((Jws::read(line, &format!("/{RECORDS}/{index}"), values)?, line)));
    let records: Vec<(Jws<'_>, &str)> = records.collect::<Result<_, Fault>>()?;

    let mut signatures = Signatures::new(context.trust);
    let mut verify = |jws: &Jws<'_>| -> Option<Key> {
        let kid = jws.kid.as_deref();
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

    let contents = require_listed_files(&manifest, placed.json, files)
        .and_then(|()| require_listed_records(&manifest, &records))
        .and_then(|()| seal.as_ref().map_or(Ok(()), |seal| require_sealed(&manifest, seal)));
    // A trusted bundler vouches only for files that the manifest lists.
    let listed: BTreeSet<&str> = manifest.files.iter().map(|file| file.path).collect();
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
    let issuer_names: BTreeSet<&str> = records
        .iter()
        .filter_map(|(record, _)| Some(record.payload.typed::<Record<'_>>("").ok()?.iss))
        .collect();
    let issuer_names = issuer_names.into_iter().collect::<Vec<_>>().join(", ");
    let claim = Claim {
        clause: format!("this bundle holds {} by {issuer_names}", count(records.len(), "record")),
        facts: vec![Fact::new("Issuers", &issuer_names), Fact::new("Records", &records.len().to_string())],
        unsigned: files.keys().filter(|name| !is_covered(name)).map(|name| child_pointer("", name)).collect(),
        notes,
        ..Claim::default()
    };
    Ok(signatures.complete(
        vec![CONTENTS.judged(contents, "Every file and record is the one that the manifest lists.")],
        claim,
    ))
}

fn require_listed_files(manifest: &Manifest<'_>, whole: &Json<'_>, files: &Files<'_>) -> Result<(), Fault> {
    let computed = whole.clone().without("content_hash").hash().prefixed();
    CHANGED.same(&format!("/{MANIFEST}/content_hash"), &computed, manifest.content_hash)?;
    let digests: BTreeMap<&str, (String, usize)> =
        files.iter().map(|(name, bytes)| (*name, (Sha256::of(bytes).prefixed(), bytes.len()))).collect();
    let digest = |name: &str| digests.get(name).map_or(("no such file", 0), |(hash, size)| (hash, *size));
    for (index, file) in manifest.files.iter().enumerate() {
        let (hash, size) = digest(file.path);
        CHANGED.same(&format!("/{MANIFEST}/files/{index}/sha256"), file.sha256, hash)?;
        CHANGED.same(
            &format!("/{MANIFEST}/files/{index}/size"),
            &file.size.to_string(),
            &size.to_string(),
        )?;
    }
    let policies = [
        ("policy_hash", manifest.policy_hash, "policy/policy.yaml"),
        ("peac_txt_hash", manifest.peac_txt_hash, "policy/peac.txt"),
    ];
    for (member, listed, name) in policies {
        if let Some(listed) = listed {
            CHANGED.same(&format!("/{MANIFEST}/{member}"), listed, digest(name).0)?;
        }
    }
    Ok(())
}

fn require_listed_records(manifest: &Manifest<'_>, records: &[(Jws<'_>, &str)]) -> Result<(), Fault> {
    let mut hashes = BTreeMap::new();
    let mut previous = String::new();
    for (index, (record, line)) in records.iter().enumerate() {
        let claims = Placed { path: format!("/{RECORDS}/{index}/payload"), json: &record.payload };
        let Record { jti, iat, .. } = claims.model()?;
        let hash = Sha256::of(line.as_bytes()).prefixed();
        let issued = Time::from_unix_seconds(iat as u64).ok_or_else(|| claims.wrong("/iat", "seconds"))?;
        let order = format!("{issued}|{jti}|{hash}");
        DISORDER.require(order >= previous, &claims.pointer("/iat"), &format!("after {previous}"), &order)?;
        DISORDER.require(
            hashes.insert(jti, hash).is_none(),
            &claims.pointer("/jti"),
            "an id of its own",
            jti,
        )?;
        previous = order;
    }
    for (index, listed) in manifest.receipts.iter().enumerate() {
        let hash = hashes.get(listed.receipt_id).map_or("no such record", String::as_str);
        CHANGED.same(&format!("/{MANIFEST}/receipts/{index}/receipt_hash"), listed.receipt_hash, hash)?;
    }
    Ok(())
}

fn require_sealed(manifest: &Manifest<'_>, seal: &Jws<'_>) -> Result<(), Fault> {
    CHANGED.require(!seal.is_wire_2, "/bundle.sig/header/typ", "a Wire 0.1 header", "a Wire 0.2 header")?;
    CHANGED.same_or_absent(
        "/bundle.sig/payload/content_hash",
        Some(manifest.content_hash),
        seal.payload.text("/content_hash"),
    )
}
