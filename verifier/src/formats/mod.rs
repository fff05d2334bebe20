//! The list of formats, and what a format's module must offer. Each is recognised by content.

#[cfg(feature = "acl")]
mod acl;
#[cfg(feature = "agent-receipts")]
mod agent_receipts;
#[cfg(feature = "ap2")]
mod ap2;
mod buried;
#[cfg(feature = "other-format")]
mod chain;
mod curl;
#[cfg(feature = "eas")]
mod eas;
#[cfg(feature = "ethereum")]
mod eip3009;
#[cfg(feature = "ethereum")]
mod eip712;
pub(crate) mod evidence;
#[cfg(feature = "other-format")]
mod jws;
#[cfg(feature = "peac")]
mod peac;
#[cfg(feature = "other-format")]
mod placed;
#[cfg(feature = "other-format")]
mod progress;
pub(crate) mod sbo3l;
#[cfg(feature = "scopeblind")]
mod scopeblind;
#[cfg(feature = "other-format")]
mod signatures;
#[cfg(feature = "signet")]
mod signet;
pub(crate) mod statement;
mod supplied;
#[cfg(feature = "x402")]
pub(crate) mod x402;

use std::borrow::Cow;

pub(crate) use buried::buries_proof;
pub use supplied::Supplied;
pub(crate) use supplied::{Listed, Part, PartId, PartKind, Want, WhenSeveral};

use self::evidence::Evidence;
use crate::{
    crypto::ed25519::SeenSignatures,
    json::Json,
    source::{Source, Unreadable, archive::Packed},
    trust::{Trust, Vouchers},
};

/// To add a format, write its module and list it here.
pub(crate) static FORMATS: &[&dyn Format] = &[
    &sbo3l::Sbo3l,
    #[cfg(feature = "statement")]
    &statement::Statements,
    #[cfg(feature = "acl")]
    &acl::Acl,
    #[cfg(feature = "peac")]
    &peac::Peac,
    #[cfg(feature = "signet")]
    &signet::Signet,
    #[cfg(feature = "scopeblind")]
    &scopeblind::ScopeBlind,
    #[cfg(feature = "agent-receipts")]
    &agent_receipts::AgentReceipts,
    #[cfg(feature = "eas")]
    &eas::Eas,
    #[cfg(feature = "x402")]
    &x402::X402,
    #[cfg(feature = "ap2")]
    &ap2::Ap2,
];

#[cfg(feature = "ecdsa")]
const OTHER_PROOF_UNCHECKED: &str =
    "This file also holds another proof, which was not checked. Save each in a file of its own.";

/// A proof that was taken out of a file, or why it could not be.
pub(crate) type Extract = Result<String, Unreadable>;

/// A file, opened as far as any format needs.
pub(crate) enum Content<'a> {
    Document(Json<'a>),
    /// Text that is not JSON.
    Text(&'a str),
    /// The entries of an array or of JSON Lines that is one proof.
    Log(Vec<Json<'a>>),
    Archive(Vec<Packed<'a>>),
}

impl<'a> Content<'a> {
    /// A document as it is, and text as a JSON string, for the formats that come as either.
    pub fn as_json(&self) -> Option<Cow<'_, Json<'a>>> {
        match self {
            Self::Document(json) => Some(Cow::Borrowed(json)),
            Self::Text(text) => Some(Cow::Owned((*text).into())),
            Self::Log(_) | Self::Archive(_) => None,
        }
    }

    pub fn into_document(self) -> Option<Json<'a>> {
        if let Self::Document(json) = self { Some(json) } else { None }
    }

    /// The JSON documents in it.
    pub fn entries(&self) -> &[Json<'a>] {
        match self {
            Self::Document(json) => std::slice::from_ref(json),
            Self::Log(entries) => entries,
            Self::Text(_) | Self::Archive(_) => &[],
        }
    }
}

pub(crate) trait Format: Sync {
    /// Whether this is one of the format's proofs. It looks at little, and verifies nothing.
    fn recognises(&self, content: &Content<'_>) -> bool;

    /// Whether a list of such entries is one proof.
    fn is_log_entry(&self, _entry: &Json<'_>) -> bool {
        false
    }

    /// The proofs in a file that also holds other things, each with nothing else. Most formats have no such files.
    fn extracts(&self, _file: &Source<'_>) -> Vec<Extract> {
        vec![]
    }

    /// Whether text shows that one of its proofs is there, even one that cannot be read.
    fn has_trace_in(&self, _text: &str) -> bool {
        false
    }

    /// The pieces of decoded base64 that only one of its tokens has, and that tell it from others.
    fn token_traces(&self, _decoded: &str) -> Vec<String> {
        vec![]
    }

    /// Whether its proofs speak of other proofs.
    fn is_about_a_set(&self) -> bool {
        false
    }

    /// Which kind of file this is, if it is one that the format's proofs refer to. Text stands as a string.
    fn part_kind(&self, _json: &Json<'_>) -> Option<PartKind> {
        None
    }

    /// What proofs know such a file by.
    fn part_ids(&self, _part: &Part<'_>) -> Vec<PartId> {
        vec![]
    }

    /// The parts that such a file lists, if each may be another proof's.
    fn listed_parts<'j>(&self, _json: &'j Json<'j>) -> Result<Listed<'j>, Unreadable> {
        Ok(Listed::default())
    }

    /// The files that a proof refers to. Some are known only through the ones that were `found` before.
    fn wants(&self, _content: &Content<'_>, _found: &[Part<'_>]) -> Vec<Want> {
        vec![]
    }

    /// Among several files: whether one that seems to be a proof's part is it. For most formats the id says enough.
    fn takes(&self, _content: &Content<'_>, _file: &Supplied) -> bool {
        true
    }

    /// Verifies content that it recognises.
    fn verify<'t>(&self, content: &'t Content<'t>, context: &Context<'t>)
    -> Result<Evidence<'t>, Unreadable>;
}

/// Everything that a proof is checked against.
pub(crate) struct Context<'a> {
    pub source: &'a Source<'a>,
    pub trust: &'a Trust,
    pub vouchers: &'a Vouchers,
    /// The files that go with this proof.
    pub parts: &'a [Part<'a>],
    pub seen: Option<&'a SeenSignatures>,
}

impl<'a> Context<'a> {
    pub fn parts_of(&self, kind: PartKind) -> impl Iterator<Item = &'a Part<'a>> + Clone + use<'a> {
        self.parts.iter().filter(move |part| part.kind == kind)
    }
}
