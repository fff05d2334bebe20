//! The replies about one proof.

use capsule_verifier::internals::{CapUse, Outline, RuleTrace};
use serde::{Deserialize, Serialize};

use crate::set::FindingRow;

/// How many of a branch's children, and of a chain's events, one reply holds.
pub const CHILDREN_A_PAGE: usize = 100;
pub const EVENTS_A_WINDOW: usize = 5;

#[derive(Serialize, Deserialize)]
pub enum Checked {
    Proof(Box<Proof>),
    /// The file holds several proofs.
    Set,
    /// The small build does not take this file.
    NeedsFullBuild,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Proof {
    pub outline: Outline,
    pub standing: Standing,
    pub rules: Vec<RuleTrace>,
    pub caps: Vec<CapUse>,
    pub chain: Chain,
    /// What an auditor files: the file's hash and format, its keys, and the verifier's version.
    pub record: Vec<(String, String)>,
    /// The names of the files that were found to go with it.
    pub beside: Vec<String>,
    /// Of a row: the audit's findings that involve it.
    pub findings: Vec<FindingRow>,
}

/// How a proof stands to other files.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Standing {
    Alone,
    /// It refers to files that it does not hold.
    NeedsParts,
    /// It is no proof, or it may be another proof's part.
    Unsure,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Chain {
    pub length: usize,
    pub decision: Option<usize>,
    pub broken: Option<usize>,
    pub holds: bool,
}

/// A value that the user typed over one in the file.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub pointer: String,
    pub typed: String,
}

/// One page of an object's members, or of an array's items.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Branch {
    pub children: Vec<Child>,
    pub page: usize,
    pub pages: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Child {
    /// The places on the way to it. Unlike the pointer, that tells apart members which share a name.
    pub route: Vec<usize>,
    pub pointer: String,
    pub name: String,
    pub is_at_fault: bool,
    pub holds_fault: bool,
    pub content: Content,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Content {
    /// As in "3 members".
    Branch(String),
    Leaf {
        written: String,
        is_text: bool,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Issued {
    Capsule { text: String, key: String, outline: Outline },
    WaitsForPerson,
    BadPolicy(String),
    BadRequest(String),
}
