//! What a file that is no proof seems to be, and whether a set may pass over it.

use serde::{Deserialize, Serialize};

use crate::{
    formats::{
        Content, FORMATS,
        sbo3l::{POLICY, SCHEMA_FAMILY},
    },
    json::{Json, JsonError},
    key::{ExpectedKey, KeyError},
    source::{Source, Unreadable, archive::Packed},
};

const LARGEST_KEY_FILE: usize = 1 << 16;
const PROOF_EXTENSIONS: [&str; 8] = ["har", "json", "jsonl", "ndjson", "jws", "jwt", "sdjwt", "zip"];
const OFFICE_DOCUMENT: &str = "a Word or other office document";

/// Files that may hold proofs, by their first bytes.
const ARCHIVES: [(&[u8], &str); 6] = [
    (b"7z\xbc\xaf", "a 7z archive"),
    (b"Rar!", "a RAR archive"),
    (b"\x1f\x8b", "a gzip archive"),
    (b"\xfd7zXZ", "an xz archive"),
    (b"BZh", "a bzip2 archive"),
    (b"\x28\xb5\x2f\xfd", "a Zstandard archive"),
];
const OTHER_FILES: [(&[u8], &str); 11] = [
    (b"%PDF", "a PDF document"),
    (b"{\\rtf", "a rich-text document"),
    (b"\xd0\xcf\x11\xe0", OFFICE_DOCUMENT),
    (b"\x89PNG", "a picture"),
    (b"\xff\xd8\xff", "a picture"),
    (b"GIF8", "a picture"),
    (b"RIFF", "a picture or a recording"),
    (b"<svg", "a picture"),
    (b"\0asm", "a WebAssembly module"),
    (b"SQLite format", "a database"),
    (b"version https://git-lfs", "a Git LFS pointer"),
];

/// A file among the proofs that is plainly none.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct PassedOver {
    /// Its name.
    pub file: String,
    /// What it is.
    pub what: String,
}

/// What a file is, if its first bytes show that it is no proof, whatever text it holds.
pub(super) fn other_file(bytes: &[u8]) -> Option<&'static str> {
    OTHER_FILES.iter().find(|(magic, _)| bytes.starts_with(magic)).map(|(_, what)| *what)
}

/// What a file that is not JSON seems to be.
pub(super) fn of_text(file: &Source<'_>, error: JsonError) -> Unreadable {
    let by_magic = ARCHIVES.iter().find(|(magic, _)| file.bytes.starts_with(magic)).map(|(_, what)| *what);
    let start = file.text.trim_start();
    if let Some(archive) =
        by_magic.or(file.bytes.get(257..262).filter(|it| it == b"ustar").map(|_| "a tar archive"))
    {
        return Unreadable::OtherArchive(archive);
    }
    if let Some(kind) = FORMATS.iter().find_map(|format| format.part_kind(&file.text.into())) {
        return Unreadable::Supporting(kind.name);
    }
    let JsonError::Invalid(problem) = error else { return error.into() };
    let is_binary = file.origin.garbled || start.chars().take(512).any(|character| character == '\0');
    match key_file(file.text) {
        Some(Ok(())) => Unreadable::Key,
        Some(Err(KeyError::Private)) => Unreadable::OtherFile("a private key"),
        _ if is_binary && file.bytes.iter().take(8).any(|byte| b"{[".contains(byte)) => Unreadable::NotText,
        _ if is_binary => Unreadable::OtherFile("a picture or another file that is not text"),
        _ if holds_capsule(file.text) => Unreadable::Wrapped(problem),
        _ if start.starts_with("eyJ") && start.contains('.') && start.trim_end().contains('\n') => {
            Unreadable::BrokenToken
        }
        _ if start.starts_with('<') => Unreadable::WebPage,
        _ if start.starts_with("http") => Unreadable::OtherFile("a web address"),
        _ if crate::policy::is_yaml(file.text) => Unreadable::Supporting(POLICY.name),
        _ => Unreadable::NotJson(problem),
    }
}

/// What JSON or a ZIP that no format claims seems to be.
pub(super) fn of_unknown(file: &Source<'_>, content: &Content<'_>) -> Unreadable {
    let json = match content {
        Content::Document(json) => json,
        Content::Archive(files) if is_office_document(files) => {
            return Unreadable::OtherFile(OFFICE_DOCUMENT);
        }
        _ => return Unreadable::Container,
    };
    let has = |names: &[&str]| names.iter().all(|name| json.get(name).is_some());
    if let Some(kind) = FORMATS.iter().find_map(|format| format.part_kind(json)) {
        Unreadable::Supporting(kind.name)
    } else if has(&["agent_id", "amount", "destination"]) {
        Unreadable::Request
    } else if has(&["receipt_type"]) {
        Unreadable::Receipt
    } else if has(&["verdict", "verifier"]) {
        Unreadable::OtherFile("a verifier's report")
    } else if holds_capsule(file.text) {
        Unreadable::Wrapped("it stands inside other JSON".into())
    } else if key_file(file.text).is_some_and(|parsed| parsed != Err(KeyError::Unknown)) {
        Unreadable::Key
    } else {
        Unreadable::OtherJson
    }
}

pub(super) fn is_office_document(files: &[Packed<'_>]) -> bool {
    files.iter().any(|file| matches!(&*file.name, "[Content_Types].xml" | "mimetype"))
}

fn holds_capsule(text: &str) -> bool {
    text.contains(SCHEMA_FAMILY) && text.contains("signature_hex")
}

/// How the text reads as keys, unless it is too long or merely quotes one, as a letter may.
fn key_file(text: &str) -> Option<Result<(), KeyError>> {
    let first = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'))?;
    let is_quoted = text.contains("-----BEGIN") && !first.starts_with("-----BEGIN");
    (text.len() <= LARGEST_KEY_FILE && !is_quoted).then(|| ExpectedKey::parse_all(text).map(drop))
}

/// `None` for a file that may be a damaged proof, or hold one.
pub(super) fn passed_over(file: &Source<'_>, why: &Unreadable) -> Option<PassedOver> {
    let extension = file.name.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
    let is_named_as_proof = extension.is_some_and(|extension| PROOF_EXTENSIONS.contains(&&*extension));
    let start = file.text.trim_start();
    // The last three are how JSON starts in base64.
    let starts_as_proof = ["{", "[{", "eyJ", "ewo", "ew0"].iter().any(|mark| start.starts_with(mark))
        || start.contains("\"signature");
    let what = match why {
        _ if file.origin.in_list => return None,
        Unreadable::Key => {
            "a key or a list of signers. A key that comes with the proofs confirms nothing, so it is not used"
        }
        Unreadable::Request => "a payment request",
        Unreadable::OtherJson if Json::parse(file.text).is_ok_and(|json| holds_nothing_signed(&json)) => {
            "other JSON"
        }
        Unreadable::OtherFile(what) if !is_named_as_proof || Json::parse(file.text).is_ok() => what,
        Unreadable::WebPage if !is_named_as_proof => "a web page",
        Unreadable::NotJson(_) if !is_named_as_proof && !starts_as_proof => "text",
        _ => return None,
    };
    Some(PassedOver { file: file.name.to_string(), what: what.into() })
}

fn holds_nothing_signed(json: &Json<'_>) -> bool {
    let names_a_signature = |value: &Json<'_>| {
        let mut names = value.members().iter().map(|(name, _)| name.to_ascii_lowercase());
        names.any(|name| {
            name.contains("signature") || name.contains("hash") || matches!(&*name, "sig" | "proof" | "error")
        })
    };
    let is_token =
        |value: &Json<'_>| value.as_str().is_some_and(|text| text.starts_with("eyJ") && text.contains('.'));
    !json.members().is_empty() && !json.holds(names_a_signature) && !json.holds(is_token)
}
