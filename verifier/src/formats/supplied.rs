//! Files that a proof refers to, and how a proof names them.

use std::{borrow::Cow, sync::Arc};

use super::{Content, FORMATS, Format};
use crate::{
    crypto::Sha256,
    json::{Json, JsonError},
    source::{Source, Unreadable},
};

/// A hash by which a proof and a file know each other.
pub(crate) type PartId = [u8; 32];

/// One kind of file that a format's proofs refer to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PartKind {
    /// For people: "a policy".
    pub name: &'static str,
    pub when_several: WhenSeveral,
}

/// What a proof takes when several different files have the id that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum WhenSeveral {
    /// The id fixes the content, so they serve alike.
    Any,
    /// It cannot tell which is its own.
    Neither,
    /// Each says something about it. Those in its own folder go before any others.
    All,
    /// Each says something about it that the others may not.
    AllFromAnyFolder,
}

impl WhenSeveral {
    pub fn takes_all(self) -> bool {
        matches!(self, Self::All | Self::AllFromAnyFolder)
    }
}

/// A file that a proof refers to.
pub(crate) struct Want {
    pub kind: PartKind,
    /// `None` until another part is found.
    pub id: Option<PartId>,
    /// Whether the proof has no copy of its own.
    pub is_lacking: bool,
}

/// The parts that a file lists.
#[derive(Default)]
pub(crate) struct Listed<'a> {
    pub texts: Vec<&'a str>,
    /// Whether the file holds nothing else that a proof could use.
    pub is_all: bool,
}

/// A supplied file, parsed.
pub(crate) struct Part<'a> {
    pub kind: PartKind,
    pub name: &'a str,
    pub json: Json<'a>,
    pub bytes: &'a [u8],
}

/// A file that a proof refers to: a policy, an audit bundle, a statement, or another format's document.
#[derive(Clone, Debug, PartialEq)]
pub struct Supplied(Arc<Kept>);

/// As text, because a tree takes many times the memory.
#[derive(Debug, PartialEq)]
struct Kept {
    kind: PartKind,
    ids: Vec<PartId>,
    name: String,
    json: String,
    hash: Sha256,
    /// Unless they are those of `json`.
    bytes: Option<Vec<u8>>,
    listed: Vec<Supplied>,
    is_only_a_list: bool,
}

impl Supplied {
    /// Takes a file by its content. A policy may be YAML.
    pub fn new(file: &Source<'_>) -> Result<Self, Unreadable> {
        let text = Cow::Borrowed(file.faithful_text()?);
        #[cfg(feature = "yaml")]
        let text = match crate::policy::yaml::as_json(&text)? {
            Cow::Owned(json) => Cow::Owned(json),
            Cow::Borrowed(_) => text,
        };
        let (text, not_json) = match Json::parse(&text) {
            Ok(_) => (text, None),
            Err(error) => (Cow::Owned(Json::from(text.trim()).canonical()), Some(error)),
        };
        let json = Json::parse(&text)?;
        let kinds: Vec<_> =
            FORMATS.iter().filter_map(|format| Some((format, format.part_kind(&json)?))).collect();
        // One message can carry parts of two formats, and is then known by the one that is signed.
        let is_proof_of = |format: &dyn Format| format.recognises(&Content::Document(json.clone()));
        let signed = kinds.iter().find(|(format, _)| kinds.len() > 1 && is_proof_of(**format));
        let kind = signed.or(kinds.first()).copied();
        let (format, kind) = kind.ok_or_else(|| not_json.map_or(Unreadable::NotSupporting, Into::into))?;
        let part = Part { kind, name: file.name(), json, bytes: file.bytes };
        let ids = format.part_ids(&part);
        let Listed { texts, is_all: is_only_a_list } = format.listed_parts(&part.json)?;
        let listed = texts.into_iter().map(|text| Self::new(&Source::from_text(file.name(), text)));
        let listed = listed.collect::<Result<_, _>>()?;
        let bytes = (file.bytes != text.as_bytes()).then(|| file.bytes.into());
        let name = file.name().into();
        let hash = Sha256::of(text.as_bytes());
        Ok(Self(Arc::new(Kept { kind, ids, name, json: text.into(), hash, bytes, listed, is_only_a_list })))
    }

    /// The name that it was given under.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Whether a proof that has this file has no use for the other.
    pub(crate) fn replaces(&self, other: &Self) -> bool {
        self.kind() == other.kind() && !self.kind().when_several.takes_all()
    }

    /// Whether it may say something that another of its kind does not, so that none stands in for it.
    #[doc(hidden)]
    pub fn is_irreplaceable(&self) -> bool {
        self.kind().when_several == WhenSeveral::AllFromAnyFolder || !self.listed().is_empty()
    }

    /// What it is: "a policy".
    pub fn kind_name(&self) -> &'static str {
        self.kind().name
    }

    /// Whether it is a capsule's audit bundle.
    #[cfg(feature = "internals")]
    #[doc(hidden)]
    pub fn is_audit_bundle(&self) -> bool {
        self.kind_name() == super::sbo3l::BUNDLE.name
    }

    pub(crate) fn kind(&self) -> PartKind {
        self.0.kind
    }

    pub(crate) fn ids(&self) -> &[PartId] {
        &self.0.ids
    }

    /// The parts that it lists, each as a file of its own and under the same name.
    pub(crate) fn listed(&self) -> &[Self] {
        &self.0.listed
    }

    /// Whether it is nothing but a list of parts.
    pub(crate) fn is_only_a_list(&self) -> bool {
        self.0.is_only_a_list
    }

    /// Of its text.
    pub(crate) fn hash(&self) -> Sha256 {
        self.0.hash
    }

    pub(crate) fn text(&self) -> &str {
        &self.0.json
    }

    /// `values` counts towards the limit on JSON values, which a proof's parts share.
    pub(crate) fn open(&self, values: &mut usize) -> Result<Part<'_>, JsonError> {
        let Kept { kind, name, json, bytes, .. } = &*self.0;
        let bytes = bytes.as_deref().unwrap_or(json.as_bytes());
        Ok(Part { kind: *kind, name, json: Json::parse_counting(json, values)?, bytes })
    }
}
