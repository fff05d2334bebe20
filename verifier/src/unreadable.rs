//! Why a file gets no verdict, and what it seems to be instead.

use crate::{json::Json, limits};

/// A file that is no proof, or that is past a limit. It prints as a sentence with a remedy.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Unreadable {
    #[error("The file is empty. Download or save it again.")]
    Empty,
    #[error(
        "The file is cut short: its JSON stops at line {line} before it is complete. Download or copy it again."
    )]
    CutShort { line: usize },
    #[error(
        "This is a web page, not a proof. Open the link in a browser and save the raw JSON file instead."
    )]
    WebPage,
    #[error("This is {0}, not a proof. Ask the sender for the capsule's JSON file.")]
    OtherFile(&'static str),
    #[error(
        "This is not text in UTF-8, or in UTF-16 with a byte-order mark. If it is JSON, save it again as UTF-8."
    )]
    NotText,
    #[error("The JSON has typographic quotes at line {line}, as word processors write. Use plain ones.")]
    CurlyQuotes { line: usize },
    #[error("The file is not valid JSON: {0}. Correct that, or ask for the original file.")]
    NotJson(String),
    #[error("This is a payment request with no capsule. Ask the issuer for the capsule that decides it.")]
    Request,
    #[error("This is a receipt with no capsule. Ask the issuer for the whole capsule or its audit bundle.")]
    Receipt,
    #[error("This is {0}, not a proof. Supply it together with the proof that refers to it.")]
    Supporting(&'static str),
    #[error(
        "This is no file that a proof refers to: not a policy, an audit bundle or a document of an ACL job."
    )]
    NotSupporting,
    #[error(
        "This is a policy in YAML, not a proof. Only the command line reads it, as `--with` beside a capsule."
    )]
    YamlPolicy,
    #[error(
        "This is a key or a list of signers, not a proof. Give it as the expected key, or add it to the known signers."
    )]
    Key,
    #[error(
        "This is JSON, but not a proof in a format that this verifier knows. A capsule has a \"schema\" member."
    )]
    OtherJson,
    #[error("This is a newer version ({0}) than this verifier knows. Get a newer verifier.")]
    NewerVersion(String),
    #[error("The file is larger than the limit of {} MiB.", .0 >> 20)]
    TooLarge(usize),
    #[error("The JSON is nested deeper than the limit of 127 levels.")]
    TooDeep,
    #[error("The JSON holds more values than the limit of {}.", limits::JSON_VALUES)]
    TooManyValues,
    #[error("The file holds more entries than the limit of {0}.")]
    TooManyEntries(usize),
    #[error("The file unpacks to more than the limit of {} MiB.", .0 >> 20)]
    UnpacksTooLarge(usize),
    #[error("The policy's rule \"{0}\" is nested deeper than the limit of {depth} levels.", depth = limits::RULE_DEPTH)]
    RuleTooDeep(String),
    #[error("The policy's rules read more text than the limit of {} MiB.", limits::RULE_TEXT_BYTES >> 20)]
    RulesTooCostly,
    #[error("The ZIP archive cannot be read: {0}. Unpack it yourself, or ask for it again.")]
    BadArchive(&'static str),
    #[error("This file holds several proofs or files. Open it on its own.")]
    Container,
    #[error("This file holds several links. Give each in a file of its own.")]
    SeveralLinks,
    #[error("The link is damaged or cut short. Copy the whole link again, or ask for the file.")]
    BadLink,
    #[error("The file cannot be read: {0}.")]
    Inaccessible(String),
}

impl Unreadable {
    /// A stable name for scripts.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Empty => "file.empty",
            Self::CutShort { .. } => "file.cut_short",
            Self::WebPage => "file.web_page",
            Self::OtherFile(_) | Self::NotText | Self::CurlyQuotes { .. } | Self::NotJson(_) => {
                "file.not_json"
            }
            Self::Request
            | Self::Receipt
            | Self::OtherJson
            | Self::Key
            | Self::Container
            | Self::SeveralLinks
            | Self::NotSupporting => "file.not_a_proof",
            Self::Supporting(_) | Self::YamlPolicy => "file.supporting",
            Self::NewerVersion(_) => "file.newer_version",
            Self::TooLarge(_)
            | Self::TooDeep
            | Self::TooManyValues
            | Self::TooManyEntries(_)
            | Self::UnpacksTooLarge(_)
            | Self::RuleTooDeep(_)
            | Self::RulesTooCostly => "file.past_limit",
            Self::BadArchive(_) => "file.bad_archive",
            Self::BadLink => "file.bad_link",
            Self::Inaccessible(_) => "file.inaccessible",
        }
    }

    /// What text that failed to parse seems to be.
    pub(crate) fn diagnose(text: &str, error: &serde_json::Error) -> Self {
        let start = text.trim_start();
        let other_files = [
            ("%PDF", "a PDF document"),
            ("{\\rtf", "a rich-text document"),
            ("\u{fffd}PNG", "a picture"),
            ("\u{1f}\u{fffd}", "a gzip archive"),
            ("version https://git-lfs", "a Git LFS pointer"),
            ("http", "a web address"),
        ];
        let (line, message) = (error.line(), error.to_string());
        let at_fault = || text.lines().nth(line.saturating_sub(1))?.get(error.column().saturating_sub(1)..);
        if start.is_empty() {
            Self::Empty
        } else if start.starts_with('<') {
            Self::WebPage
        } else if let Some((_, kind)) = other_files.iter().find(|(magic, _)| start.starts_with(magic)) {
            Self::OtherFile(kind)
        } else if start.chars().take(512).any(|character| character == '\0') {
            Self::NotText
        } else if error.is_eof() || (line > text.lines().count() && start.starts_with(['{', '['])) {
            Self::CutShort { line: line.min(text.lines().count()) }
        } else if start.starts_with("```") {
            Self::NotJson("it stands between the ``` lines of a Markdown code block".into())
        } else if at_fault().is_some_and(|rest| rest.starts_with(['/', '#'])) {
            Self::NotJson(format!("line {line} has a comment"))
        } else if !start.contains('\n') && start.contains("}\r{") {
            Self::NotJson("its lines end in carriage returns alone".into())
        } else if message.starts_with("recursion limit") {
            Self::TooDeep
        } else if at_fault().is_some_and(|rest| rest.starts_with(['“', '”', '„'])) {
            Self::CurlyQuotes { line }
        } else {
            Self::NotJson(message)
        }
    }

    /// What JSON that no format claims seems to be.
    pub(crate) fn of_unknown(json: &Json<'_>) -> Self {
        let has = |names: &[&str]| names.iter().all(|name| json.get(name).is_some());
        if has(&["agent_id", "amount", "destination"]) {
            Self::Request
        } else if has(&["receipt_type"]) {
            Self::Receipt
        } else if has(&["kty"]) || has(&["keys"]) || has(&["format", "signers"]) && !has(&["verdict"]) {
            Self::Key
        } else if has(&["verdict", "checks"]) {
            Self::OtherFile("a verifier's report")
        } else {
            Self::OtherJson
        }
    }
}
