//! Why a file gets no verdict, and what it seems to be instead.

use miniz_oxide::inflate::{DecompressError, TINFLStatus};

use crate::{json::JsonError, limits};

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
    #[error("This is {0}, which the verifier cannot open. Unpack it, and give the files that are in it.")]
    OtherArchive(&'static str),
    #[error(
        "This is not text in UTF-8, or in UTF-16 with a byte-order mark. If it is JSON, save it again as UTF-8."
    )]
    NotText,
    #[error("The file is not valid JSON: {0}. Correct that, or ask for the original file.")]
    NotJson(String),
    #[error(
        "This text holds a capsule, with something around or inside it that does not belong to it ({0}). Save the \
         capsule alone, from its first {{ to its last }}, or ask for it as an attached file."
    )]
    Wrapped(String),
    #[error(
        "This is a signed token that has been broken into lines. Join them into one, or ask for it as an attached file. \
         If each line is a token, save each in a file of its own."
    )]
    BrokenToken,
    #[error("The token at {0} is cut short or has stray characters. Ask for it as it was issued.")]
    DamagedToken(String),
    #[error("This file holds a proof among other things. Save that proof in a file of its own.")]
    BuriedProof,
    #[error(
        "This file also holds a payment, mandate or receipt that is cut short, damaged or escaped, or is in another \
         encoding than the rest, so it was not checked. Save it as it was sent, in a file of its own."
    )]
    DamagedPayment,
    #[error("This is a payment request with no capsule. Ask the issuer for the capsule that decides it.")]
    Request,
    #[error("This is a receipt with no capsule. Ask the issuer for the whole capsule or its audit bundle.")]
    Receipt,
    #[error(
        "This is {0}, and holds no signature of its own. Supply it together with the proof that refers to it."
    )]
    Supporting(&'static str),
    #[error(
        "A proof cannot refer to this file. It is not a policy, an audit bundle, a statement, or a document of ACL, x402 or AP2."
    )]
    NotSupporting,
    #[error("The policy cannot be read as YAML: {0}.")]
    BadYaml(String),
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
    #[error("To check this proof, the verifier must be built with its feature \"{0}\".")]
    LacksFeature(&'static str),
    #[error("The file is larger than the limit of {} MiB.", .0 >> 20)]
    TooLarge(usize),
    #[error("The JSON is nested deeper than the limit of 127 levels.")]
    TooDeep,
    #[error("The JSON holds more values than the limit of {0}.")]
    TooManyValues(usize),
    #[error("The file holds more entries than the limit of {0}.")]
    TooManyEntries(usize),
    #[error("The proof has more than the limit of {0} {1}.")]
    TooMany(usize, &'static str),
    #[error("The file unpacks to more than the limit of {} MiB.", .0 >> 20)]
    UnpacksTooLarge(usize),
    #[error(
        "The separate policies, bundles and proofs that need them come to more than the limit of {} MiB. Check them \
         in smaller sets.",
        limits::HELD_BYTES >> 20
    )]
    TooMuchToPair,
    #[error("The policy's rule \"{0}\" is nested deeper than the limit of {depth} levels.", depth = limits::RULE_DEPTH)]
    RuleTooDeep(String),
    #[error("To decide this request, the policy's rules would compare more text than the limit of {} MiB.", limits::RULE_TEXT_BYTES >> 20)]
    RulesTooCostly,
    #[error("The ZIP archive cannot be read: {0}. Unpack it yourself, or ask for it again.")]
    BadArchive(&'static str),
    #[error("This file holds several proofs or files. Open it on its own.")]
    Container,
    #[error("This file holds several links. Give each in a file of its own.")]
    SeveralLinks,
    #[error("These files hold the messages of several x402 exchanges. Check one exchange at a time.")]
    SeveralExchanges,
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
            Self::OtherFile(_)
            | Self::OtherArchive(_)
            | Self::NotText
            | Self::NotJson(_)
            | Self::BrokenToken
            | Self::DamagedToken(_)
            | Self::DamagedPayment
            | Self::Wrapped(_) => "file.not_json",
            Self::Request
            | Self::Receipt
            | Self::OtherJson
            | Self::BuriedProof
            | Self::Key
            | Self::Container
            | Self::SeveralLinks
            | Self::SeveralExchanges
            | Self::NotSupporting => "file.not_a_proof",
            Self::Supporting(_) | Self::BadYaml(_) => "file.supporting",
            Self::NewerVersion(_) | Self::LacksFeature(_) => "file.newer_version",
            Self::TooLarge(_)
            | Self::TooDeep
            | Self::TooManyValues(_)
            | Self::TooManyEntries(_)
            | Self::TooMany(..)
            | Self::UnpacksTooLarge(_)
            | Self::TooMuchToPair
            | Self::RuleTooDeep(_)
            | Self::RulesTooCostly => "file.past_limit",
            Self::BadArchive(_) => "file.bad_archive",
            Self::BadLink => "file.bad_link",
            Self::Inaccessible(_) => "file.inaccessible",
        }
    }

    pub(crate) fn of_link(error: DecompressError) -> Self {
        match error.status {
            TINFLStatus::HasMoreOutput => Self::UnpacksTooLarge(limits::PROOF_BYTES),
            _ => Self::BadLink,
        }
    }
}

impl From<JsonError> for Unreadable {
    fn from(error: JsonError) -> Self {
        match error {
            JsonError::Empty => Self::Empty,
            JsonError::CutShort { line } => Self::CutShort { line },
            JsonError::Invalid(problem) => Self::NotJson(problem),
            JsonError::TooDeep => Self::TooDeep,
            JsonError::TooManyValues => Self::TooManyValues(limits::JSON_VALUES),
        }
    }
}
