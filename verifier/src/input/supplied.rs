//! Files that a proof refers to, and telling them from proofs and keys by their content.

use super::{Source, source::LARGEST_KEY_FILE};
use crate::{
    ExpectedKey, Unreadable,
    capsule::{SCHEMA_FAMILY, looks_like_bundle},
    formats,
    json::Json,
};

/// A file that a proof refers to: a policy, an audit bundle, or a document of an ACL job.
#[derive(Clone, Debug, PartialEq)]
pub struct Supplied {
    pub(crate) json: Json<'static>,
    pub(crate) bytes: Vec<u8>,
}

impl Supplied {
    /// Takes a file by its content.
    pub fn new(file: &Source<'_>) -> Result<Self, Unreadable> {
        let json = file.parse()?;
        if formats::supporting(&json).is_none() && !looks_like_bundle(&json) {
            return Err(Unreadable::NotSupporting);
        }
        Ok(Self { json: json.into_owned(), bytes: file.bytes.into() })
    }
}

/// What one of several dropped files is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// To be verified, or to be told that it is no proof.
    Proof,
    /// An audit bundle: a proof on its own, and also what completes a v1 capsule.
    Bundle,
    /// To be supplied with a proof.
    Supporting,
    /// Public keys.
    Keys,
}

impl Role {
    /// Tells by the content.
    pub fn of(file: &Source<'_>) -> Self {
        if file.text.contains(SCHEMA_FAMILY) {
            return Self::Proof;
        }
        match file.parse() {
            Ok(json) if looks_like_bundle(&json) => Self::Bundle,
            Ok(json) if formats::supporting(&json).is_some() => Self::Supporting,
            _ if file.text.len() <= LARGEST_KEY_FILE && is_key_file(file.text) => Self::Keys,
            _ => Self::Proof,
        }
    }
}

/// A letter or an invoice that quotes a key is no key file.
fn is_key_file(text: &str) -> bool {
    let first = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
    let is_quoted = text.contains("-----BEGIN") && !first.is_some_and(|line| line.starts_with("-----BEGIN"));
    !is_quoted && ExpectedKey::parse_all(text).is_ok()
}
