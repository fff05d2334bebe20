//! One proof on the page, and the user's edits to a copy of it.

use std::collections::BTreeSet;

use capsule_verifier::{ExpectedKey, Json, KnownSigners, Root, Trust};
use leptos::prelude::*;

use crate::{reading::Loaded, state::App};

/// The key or root that the page brings for a proof that it made or ships. It counts for that proof alone.
#[derive(Clone)]
pub struct Demo {
    pub label: &'static str,
    pub story: &'static str,
    pub signer: &'static str,
    pub keys: Vec<ExpectedKey>,
    pub root: Option<Root>,
}

pub struct Proof {
    pub file: Loaded,
    pub demo: Option<Demo>,
    /// The edited copies, the latest last.
    pub edits: ArcRwSignal<Vec<Loaded>>,
    /// The open branches of the JSON tree, which outlast each redrawing.
    pub unfolded: ArcStoredValue<BTreeSet<String>>,
}

impl Proof {
    pub fn new(file: Loaded, demo: Option<Demo>) -> Self {
        Self { file, demo, edits: ArcRwSignal::default(), unfolded: ArcStoredValue::default() }
    }

    /// The file, or its latest edited copy. Tracks the edits.
    pub fn with_current<T>(&self, read: impl FnOnce(&Loaded) -> T) -> T {
        read(self.edits.read().last().unwrap_or(&self.file))
    }

    pub fn trust(&self, app: App) -> Trust {
        let mut trust = app.trust.get();
        let Some(demo) = &self.demo else { return trust };
        // What the user typed goes first.
        if app.key_text.read().trim().is_empty() {
            trust.known = KnownSigners::default();
            trust.expected =
                demo.keys.iter().filter(|it| trust.known.add(demo.signer, it.key).is_ok()).cloned().collect();
            trust.root = if app.root_text.read().trim().is_empty() { demo.root } else { trust.root };
        }
        trust
    }

    /// Makes a copy with one value changed. Nothing is signed again.
    pub fn edit(&self, pointer: &str, typed: &str) {
        let edited = untrack(|| {
            self.with_current(|file| {
                let mut json = file.source().parse().ok()?;
                let value = json.at_mut(pointer)?;
                let as_json = Json::parse(typed).ok().filter(|_| value.as_str().is_none());
                let new = as_json.unwrap_or_else(|| typed.into());
                (std::mem::replace(value, new.clone()) != new).then(|| json.to_pretty())
            })
        });
        if let Some(text) = edited {
            let copy = Loaded::from_text(&format!("{} (edited copy)", self.file.name), &text);
            self.edits.write().push(copy.with_origin(self.file.origin));
        }
    }
}
