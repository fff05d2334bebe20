//! What the user has given the page. Everything shown is derived from this, so nothing can go stale.

use std::sync::Arc;

use capsule_verifier::{
    ExpectedKey, KeyError, KnownSigners, Root, RootError, SignersError, Supplied, Trust, Verifier,
};
use leptos::prelude::*;

use crate::{
    extras::Extras,
    host::{Host, Incoming},
    proof::Proof,
    reading::Refused,
};

#[derive(Clone)]
pub enum Subject {
    Nothing,
    Reading,
    Refused(Refused),
    One(Arc<Proof>),
    Many(Arc<Vec<Incoming>>),
}

/// The files that the expected key was read from.
#[derive(Clone)]
pub struct KeyFile {
    pub names: String,
    pub came_with_proof: bool,
}

#[derive(Clone, Copy)]
pub struct App {
    host: StoredValue<Host>,
    pub subject: RwSignal<Subject>,
    pub supplied: RwSignal<Vec<(String, Supplied)>>,
    pub key_text: RwSignal<String>,
    /// Any change of the key clears it.
    pub key_file: RwSignal<Option<KeyFile>>,
    pub root_text: RwSignal<String>,
    pub wants_root: RwSignal<bool>,
    /// The stored list; an error if it is damaged or newer, and then it is left alone.
    pub known: RwSignal<Result<KnownSigners, SignersError>>,
    /// Something to tell the user about their last input.
    pub notice: RwSignal<String>,
    pub trust: Memo<Trust>,
    pub extras: RwSignal<Option<&'static Extras>>,
}

fn expected_keys(text: &str) -> Result<Vec<ExpectedKey>, KeyError> {
    if text.trim().is_empty() { Ok(vec![]) } else { ExpectedKey::parse_all(text) }
}

fn root(text: &str) -> Result<Option<Root>, RootError> {
    (!text.trim().is_empty()).then(|| text.parse()).transpose()
}

fn stored_signers(host: &Host) -> Result<KnownSigners, SignersError> {
    host.stored_signers().map_or_else(|| Ok(KnownSigners::default()), |json| KnownSigners::parse(&json))
}

impl App {
    pub fn new(host: Host) -> Self {
        let (key_text, root_text) = (RwSignal::new(String::new()), RwSignal::new(String::new()));
        let known = RwSignal::new(stored_signers(&host));
        let listed_by_site =
            host.site().zip(host.site_signers().and_then(|json| KnownSigners::parse(&json).ok()));
        let trust = Memo::new(move |_| match expected_keys(&key_text.read()) {
            Ok(expected) => Trust {
                expected,
                known: known.get().unwrap_or_default(),
                listed_by_site: listed_by_site.clone(),
                root: root(&root_text.read()).unwrap_or_default(),
            },
            // While the expected key cannot be read, nothing may turn green.
            Err(_) => Trust::default(),
        });
        Self {
            host: StoredValue::new(host),
            subject: RwSignal::new(Subject::Nothing),
            supplied: RwSignal::new(vec![]),
            key_text,
            key_file: RwSignal::new(None),
            root_text,
            wants_root: RwSignal::new(false),
            known,
            notice: RwSignal::new(String::new()),
            trust,
            extras: RwSignal::new(None),
        }
    }

    pub fn host(self) -> Host {
        self.host.get_value()
    }

    pub fn expected_keys(self) -> Result<Vec<ExpectedKey>, KeyError> {
        expected_keys(&self.key_text.read())
    }

    pub fn root(self) -> Result<Option<Root>, RootError> {
        root(&self.root_text.read())
    }

    /// Tracks the supplied files.
    pub fn verifier(self, trust: Trust) -> Verifier {
        Verifier::new(trust, self.supplied.read().iter().map(|(_, file)| file.clone()).collect())
    }

    /// Clears what is shown for a new input.
    pub fn begin(self) {
        self.subject.set(Subject::Reading);
        self.notice.set(String::new());
        // It may be that sender's own, and must not confirm the next proof too.
        if self.key_file.get_untracked().is_some_and(|file| file.came_with_proof) {
            self.host().set_key("");
        }
    }

    pub fn show(self, subject: Subject, supplied: Vec<(String, Supplied)>) {
        self.supplied.set(supplied);
        self.subject.set(subject);
        self.host().focus("verdict");
    }

    pub fn reload_signers(self) {
        self.known.set(stored_signers(&self.host()));
    }

    pub fn change_signers(
        self,
        change: impl FnOnce(&mut KnownSigners) -> Result<(), SignersError>,
    ) -> Result<(), String> {
        let mut signers = self.known.get_untracked().map_err(|error| error.to_string())?;
        change(&mut signers).map_err(|error| error.to_string())?;
        let is_stored = self.host().store_signers(&signers.to_json());
        self.known.set(Ok(signers));
        if is_stored {
            Ok(())
        } else {
            Err("This browser stores nothing, so the list lasts only until you leave. Export it.".into())
        }
    }
}
