//! Why a check fails: a code, a place, the two values and a sentence.

use std::ops::Deref;

use serde::Serialize;

use crate::{
    json::{Json, ShapeError},
    text::clip,
};

/// Why a check fails: its stable `code`, the `path` of the value at fault, and what was `expected` and `found` there.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
// Boxed, because every `?` moves one.
pub struct Fault(Box<FaultFields>);

/// What a failed check says of its fault.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "Fault"))]
pub struct FaultFields {
    /// A stable name.
    pub code: &'static str,
    /// The JSON pointer of the value at fault.
    pub path: String,
    /// What belongs there.
    pub expected: String,
    /// What is there.
    pub found: String,
    #[serde(skip)]
    pub(crate) detail: String,
    /// Whether `path` leads to a whole block, of which only a hash is signed.
    #[serde(skip)]
    pub(crate) is_of_block: bool,
}

impl Deref for Fault {
    type Target = FaultFields;

    fn deref(&self) -> &FaultFields {
        &self.0
    }
}

impl Fault {
    pub(crate) fn new(code: &'static str, path: &str, expected: &str, found: &str, detail: &str) -> Self {
        Self(Box::new(FaultFields {
            code,
            path: path.into(),
            expected: expected.into(),
            found: found.into(),
            detail: detail.into(),
            is_of_block: false,
        }))
    }

    pub(crate) fn malformed(code: &'static str, ShapeError(error): ShapeError) -> Self {
        let detail = "A value is missing, or does not have the form that the format asks for. The file was \
                      edited or wrongly made: ask the issuer for the original.";
        Self::new(code, &error.path, &error.expected, &error.found, detail)
    }

    pub(crate) fn bad_signature(
        code: &'static str,
        path: &str,
        subject: &str,
        key: &str,
        signature: &str,
    ) -> Self {
        let detail = match is_placeholder(signature) {
            true => {
                format!("The signature on {subject} is one digit repeated: a placeholder, not a signature.")
            }
            false => format!(
                "The signature on {subject} is not valid: it was changed after signing, or another key signed it."
            ),
        };
        Self::new(code, path, &format!("a signature by {key}"), signature, &detail)
    }

    /// The same fault, laid at the door of a file that was supplied with the proof.
    pub(crate) fn blaming(mut self, file: &str) -> Self {
        let file = if file.is_empty() { String::new() } else { format!(", {},", clip(file, 120)) };
        self.0.detail =
            format!("The fault is in the file that was supplied{file} and not in the proof. {}", self.detail);
        self
    }

    /// The same fault, with the name of the supplied file that does not fit the proof. Either may be the wrong one.
    pub(crate) fn naming(mut self, file: &str) -> Self {
        self.0.detail = format!("The supplied file {} does not fit. {}", clip(file, 120), self.detail);
        self
    }

    pub(super) fn clipped(mut self, most: usize) -> Self {
        let FaultFields { path, expected, found, .. } = &mut *self.0;
        for text in [path, expected, found] {
            *text = clip(text, most);
        }
        self
    }

    /// The same fault, seen from the document that holds this one at `parent`.
    pub(crate) fn under(mut self, parent: &str) -> Self {
        self.0.path.insert_str(0, parent);
        self
    }
}

/// Whether a hash or signature is one digit repeated, as in documentation samples.
pub(crate) fn is_placeholder(hex: &str) -> bool {
    hex.len() >= 64 && hex.as_bytes().windows(2).all(|pair| pair[0] == pair[1])
}

/// A code and a sentence, for faults that differ only in their place and values.
#[derive(Clone, Copy)]
pub(crate) struct Requirement(pub &'static str, pub &'static str);

impl Requirement {
    pub fn broken(self, path: &str, expected: &str, found: &str) -> Fault {
        Fault::new(self.0, path, expected, found, self.1)
    }

    pub fn require(self, holds: bool, path: &str, expected: &str, found: &str) -> Result<(), Fault> {
        if holds { Ok(()) } else { Err(self.broken(path, expected, found)) }
    }

    pub fn same(self, path: &str, expected: &str, found: &str) -> Result<(), Fault> {
        self.require(expected == found, path, expected, found)
    }

    /// A block has the hash that was signed.
    pub fn same_hash(self, path: &str, signed: &str, computed: &str) -> Result<(), Fault> {
        self.same(path, signed, computed)
            .map_err(|fault| Fault(Box::new(FaultFields { is_of_block: true, ..*fault.0 })))
    }

    pub fn same_or_absent(
        self,
        path: &str,
        expected: Option<&str>,
        found: Option<&str>,
    ) -> Result<(), Fault> {
        self.require(expected == found, path, expected.unwrap_or("nothing"), found.unwrap_or("nothing"))
    }

    /// Two documents are equal. The fault names the first member in which they differ.
    pub fn same_json(self, path: &str, expected: &Json<'_>, found: &Json<'_>) -> Result<(), Fault> {
        if expected == found || expected.canonical_bytes() == found.canonical_bytes() {
            return Ok(());
        }
        // Looking members up is quadratic, so a huge object is named as a whole.
        let members = expected.members().iter().chain(found.members());
        for (name, _) in members.take(64).filter(|_| expected.is_object() && found.is_object()) {
            let pointer = crate::json::child_pointer("", name);
            self.same_json(&[path, &pointer].concat(), expected.at(&pointer), found.at(&pointer))?;
        }
        for (index, (expected, found)) in expected.items().iter().zip(found.items()).enumerate() {
            self.same_json(&format!("{path}/{index}"), expected, found)?;
        }
        let shown = |json: &Json<'_>| json.as_str().map_or_else(|| json.canonical(), Into::into);
        Err(self.broken(path, &shown(expected), &shown(found)))
    }
}

/// No object repeats a name: readers disagree on which of two values counts.
pub(crate) fn require_unique_members(code: &'static str, json: &Json<'_>) -> Result<(), Fault> {
    let detail = "One name occurs twice in the same place, so different programs would read different values. \
                  Do not rely on this file.";
    json.repeated_member()
        .map_or(Ok(()), |path| Err(Fault::new(code, &path, "one value", "two values", detail)))
}

/// No integer is signed as another one.
pub(crate) fn require_exact_integers(code: &'static str, json: &Json<'_>) -> Result<(), Fault> {
    let detail = "This number is too long to be signed exactly, so its last digits could be changed unnoticed. \
                  The issuer must write it as text.";
    json.inexact_integer()
        .map_or(Ok(()), |(path, (written, signed))| Err(Fault::new(code, &path, &signed, written, detail)))
}
