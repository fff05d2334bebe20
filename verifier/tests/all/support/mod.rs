//! The fixtures, and ways to change and to sign them.

pub mod desk;
pub mod signing;

use std::path::{Path, PathBuf};

use capsule_verifier::{ExpectedKey, Report, Source, Supplied, Trust, Verifier, input::decode};
use serde_json::Value;

pub fn fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures").join(name)
}

pub fn text(name: &str) -> String {
    decode(&std::fs::read(fixture_path(name)).unwrap()).into_owned()
}

pub fn json(name: &str) -> Value {
    serde_json::from_str(&text(name)).unwrap()
}

pub fn expecting(keys: &str, supplied: &[&Value]) -> Verifier {
    let supplied =
        supplied.iter().map(|json| Supplied::new(&Source::from_text("", &json.to_string())).unwrap());
    let expected = ExpectedKey::parse_all(keys).unwrap_or_default();
    Verifier::new(Trust { expected, ..Trust::default() }, supplied.collect())
}

pub fn verify(verifier: &Verifier, proof: &impl ToString) -> Report {
    verifier.verify(&Source::from_text("proof", &proof.to_string()))
}

/// The verdict, or the code of the first failure.
pub fn outcome(verifier: &Verifier, proof: &impl ToString) -> &'static str {
    let report = verify(verifier, proof);
    report.code.unwrap_or(report.verdict.name())
}

/// One line of an `expected.json`.
pub struct Case {
    pub file: String,
    pub bytes: Vec<u8>,
    pub verifier: Verifier,
    pub expected: Value,
}

impl Case {
    pub fn report(&self) -> Report {
        self.verifier.verify(&Source::new(&self.file, &self.bytes, &decode(&self.bytes)))
    }
}

pub fn cases() -> Vec<Case> {
    let receipts =
        ["agent-receipts", "eas", "peac", "scopeblind", "signet"].map(|name| format!("receipts/{name}"));
    let folders = ["capsules", "sealed", "samples", "samples-v1", "acl", "x402", "ap2", "edges"]
        .map(String::from)
        .into_iter()
        .chain(receipts);
    let of_folder = |folder: String| {
        let Value::Array(listed) = json(&format!("{folder}/expected.json")) else { panic!("{folder}") };
        listed.into_iter().map(move |expected| case(&folder, expected))
    };
    folders.flat_map(of_folder).collect()
}

fn case(folder: &str, expected: Value) -> Case {
    let strings = |name: &str| -> Vec<String> {
        let listed = expected[name].as_array().cloned().unwrap_or_else(|| vec![expected[name].clone()]);
        listed.iter().filter_map(|it| Some(it.as_str()?.to_owned())).collect()
    };
    let read = |name: String| text(&format!("{folder}/{name}"));
    let keys = strings("keys").into_iter().chain(strings("key_files").into_iter().map(read));
    let trust = Trust {
        expected: keys.flat_map(|text| ExpectedKey::parse_all(&text).unwrap()).collect(),
        roots: Vec::from_iter(expected["root"].as_str().map(|root| root.parse().unwrap())),
        ..Trust::default()
    };
    let supplied = ["with", "policy", "audit_bundle"].into_iter().flat_map(strings).map(read);
    let supplied = supplied.map(|text| Supplied::new(&Source::from_text("", &text)).unwrap()).collect();
    let file = format!("{folder}/{}", expected["file"].as_str().unwrap());
    let bytes = std::fs::read(fixture_path(&file)).unwrap();
    Case { file, bytes, verifier: Verifier::new(trust, supplied), expected }
}

/// The pointer of every value below the top.
pub fn pointers(value: &Value) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, item)| (format!("/{index}"), item)).collect()
        }
        Value::Object(members) => members
            .iter()
            .map(|(name, it)| (capsule_verifier::internals::child_pointer("", name), it))
            .collect(),
        _ => vec![],
    };
    let below = |(own, child): (String, &Value)| {
        [String::new()].into_iter().chain(pointers(child)).map(move |rest| format!("{own}{rest}"))
    };
    children.into_iter().flat_map(below).collect()
}

/// A copy with the value at `pointer` set, or removed for `None`.
pub fn with(document: &Value, pointer: &str, value: Option<Value>) -> Value {
    let (mut copy, (parent, token)) = (document.clone(), pointer.rsplit_once('/').unwrap());
    let name = token.replace("~1", "/").replace("~0", "~");
    match (copy.pointer_mut(parent).unwrap(), value) {
        (Value::Object(members), Some(value)) => drop(members.insert(name, value)),
        (Value::Object(members), None) => drop(members.remove(&name)),
        (Value::Array(items), Some(value)) => items[token.parse::<usize>().unwrap()] = value,
        (Value::Array(items), None) => drop(items.remove(token.parse().unwrap())),
        _ => panic!("{pointer}"),
    }
    copy
}

pub fn covers(unsigned: &[String], pointer: &str) -> bool {
    unsigned.iter().any(|listed| pointer == listed || pointer.starts_with(&format!("{listed}/")))
}
