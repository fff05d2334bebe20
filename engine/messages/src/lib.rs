//! What the page and the engine say to each other, in postcard's encoding.
//!
//! A job is a list of buffers: the [`Job`], and then the bytes of each [`File`] in it. So a large file is
//! handed over, and never copied on the page's thread.
#![allow(missing_docs, reason = "most members are named for what they hold")]

pub mod proof;
pub mod set;

use capsule_verifier::audit::Total;
use serde::{Deserialize, Serialize};

use self::{proof::Edit, set::Query};

/// Each names the type of its reply.
#[derive(Serialize, Deserialize)]
pub enum Job {
    /// `()`. It holds for the jobs that follow.
    Prepare(Setup),
    /// [`proof::Checked`]. The engine keeps the proof for the five jobs below.
    Check { file: File, row: Option<usize>, edits: Vec<Edit> },
    /// [`proof::Branch`]
    Branch { route: Vec<usize>, page: Option<usize> },
    /// A few `ChainEvent`s, each with its place.
    Events { first: usize },
    /// The report's JSON, unencoded.
    Report,
    /// The proof's bytes, unencoded.
    Content,
    /// A share link's fragment, as a `String`.
    Link,
    /// [`proof::Checked`]. It keeps nothing, and gets the browser to compile the engine.
    Warm(File),
    /// A `Vec` of [`Identified`].
    Identify(Vec<File>),
    /// Whether the `shown` files name each of the `new` ones or wait for its kind, as a `bool`.
    Takes { shown: Vec<File>, new: Vec<File>, is_one_proof: bool },
    /// The buffer for [`Job::Gather`]. `first` is the first file's number in the set.
    Examine { files: Vec<File>, first: usize, among_several: bool, share: Share },
    /// `()`. It takes one buffer.
    Gather,
    /// [`set::Overview`]. The engine keeps the audit for the two jobs below, and for a check of a row.
    Finish { head: String, stated_total: Option<Total> },
    /// [`set::Rows`]
    Rows(Query),
    /// The whole audit, unencoded.
    Export(Export),
    /// [`proof::Issued`]
    Issue(Draft),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct File {
    pub name: String,
    /// Why its buffer is empty.
    pub refusal: Option<Refusal>,
}

/// Why the page did not read a file.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Refusal {
    TooLarge(usize),
    TooDeep,
    Gone,
    EmptyFolder,
    NotPublished,
    Unreachable,
}

/// What the user trusts, as text.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Trusted {
    pub keys: String,
    pub roots: String,
    /// What they expect of a payment.
    pub expected: String,
    /// A `signers.json`.
    pub known: String,
    /// The host, and its `signers.json`.
    pub site: Option<(String, String)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Setup {
    pub trusted: Trusted,
    pub supplied: Vec<File>,
}

/// The part of a file's proofs that one worker takes: each `of`th, from the `nth` on.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Share {
    pub nth: usize,
    pub of: usize,
}

/// What a file is for.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Identified {
    Proof(proof::Standing),
    /// A file that a proof refers to, such as "a policy". A bundle is also a proof.
    Part {
        kind: String,
        is_proof_too: bool,
        /// Whether it takes the place of an earlier one.
        replaces: bool,
        /// Whether the next proof gets it. One mandate must not, or it would fail the next purchase's.
        is_kept: bool,
    },
    /// With its text.
    Keys(String),
    /// With the reason.
    Unreadable(String),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Export {
    Json,
    Csv,
}

/// What the playground asks to have decided.
#[derive(Serialize, Deserialize)]
pub struct Draft {
    pub policy: String,
    pub request: String,
    pub is_approved: Option<bool>,
    pub unix_millis: i64,
    pub seed: [u8; 32],
    pub random: [u8; 16],
}
