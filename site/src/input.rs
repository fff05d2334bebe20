//! Something to check: the files of one drop, a sample, or a linked proof.

use std::{collections::BTreeSet, sync::Arc};

use capsule_messages::proof::Edit;
use capsule_verifier::audit::Total;
use futures::future::{LocalBoxFuture, Shared};
use leptos::prelude::*;

use crate::browser::files::Brought;

/// The key or root that the page brings for a proof that it made or ships. It counts for that proof alone.
#[derive(Clone)]
pub struct Demo {
    pub label: &'static str,
    pub story: &'static str,
    pub signer: &'static str,
    pub key: String,
    pub root: &'static str,
}

/// A file that a proof refers to.
#[derive(Clone, PartialEq)]
pub struct Part {
    /// As in "a policy".
    pub kind: String,
    /// Whether a later one of its kind takes its place.
    pub is_replaceable: bool,
    pub file: Brought,
}

/// The user's changes to a copy of one proof, and how far they have opened its tree.
#[derive(Clone, Default)]
pub struct Tinkering {
    pub edits: Vec<Edit>,
    pub unfolded: BTreeSet<Vec<usize>>,
    /// The id of the element that gets the focus when it is drawn again.
    pub focus: Option<String>,
}

pub struct Input {
    pub files: Vec<Brought>,
    pub demo: Option<Demo>,
    /// Whether the user has no file of it.
    pub is_linked: bool,
    /// Of a published set: what the site says it adds up to.
    pub stated_total: Option<Total>,
    pub supplied: ArcStoredValue<Vec<Part>>,
}

impl Input {
    pub fn new(files: Vec<Brought>) -> Self {
        Self { files, demo: None, is_linked: false, stated_total: None, supplied: ArcStoredValue::default() }
    }

    pub fn linked(file: Brought, demo: Option<Demo>) -> Arc<Self> {
        Arc::new(Self { demo, is_linked: true, ..Self::new(vec![file]) })
    }

    pub fn supplied_files(&self) -> Vec<Brought> {
        self.supplied.read_value().iter().map(|part| part.file.clone()).collect()
    }
}

/// Files that have come in, and have yet to be sorted. A folder takes time to list.
#[derive(Clone)]
pub struct Delivery {
    pub input: Shared<LocalBoxFuture<'static, Arc<Input>>>,
    pub manner: Manner,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    Dropped,
    PastedInBox,
    Typed,
}
