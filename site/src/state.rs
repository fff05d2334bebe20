//! What the user has given the page, and what it shows.

use std::{
    collections::{BTreeMap, VecDeque},
    rc::Rc,
    sync::Arc,
};

use capsule_messages::{
    Trusted,
    proof::{Proof, Standing},
    set::Overview,
};
use capsule_verifier::{ExpectedKey, KeyError};
use futures::future::AbortHandle;
use leptos::prelude::*;

use crate::{
    address::Address,
    browser::files::Brought,
    engine::{Build, Engines},
    input::{Delivery, Input, Part, Tinkering},
    signers::Signers,
    site_files::{Listing, SiteFiles},
};

/// An input, or one row of its audit.
#[derive(Clone)]
pub struct Subject {
    pub input: Arc<Input>,
    pub row: Option<usize>,
}

/// What stays on the page, unless the deliveries that wait replace it.
#[derive(Clone)]
pub struct Held {
    pub subject: Subject,
    pub standing: Standing,
    pub is_one_proof: bool,
    pub is_sound: bool,
    pub tinkering: Tinkering,
}

#[derive(Clone)]
pub enum Shown {
    Nothing,
    Working,
    Proof(Arc<CheckedProof>),
    Audit,
}

pub struct CheckedProof {
    pub proof: Proof,
    pub subject: Subject,
    /// The build whose worker holds it.
    pub build: Build,
}

/// The audit that the full build's worker holds, and what it was made from.
pub struct FinishedAudit {
    pub overview: Overview,
    pub input: Arc<Input>,
    pub trusted: Trusted,
    pub head: String,
    pub supplied: Vec<Brought>,
}

#[derive(Clone, Copy, Default)]
pub struct Progress {
    pub checked: usize,
    pub found: usize,
    /// The proofs are still on their way from the site.
    pub is_fetching: bool,
}

#[derive(Clone, Copy)]
pub struct App {
    pub key_text: RwSignal<String>,
    /// The files that the expected key was read from. Any change of the key clears it.
    pub key_files: RwSignal<Option<String>>,
    pub root_text: RwSignal<String>,
    pub expected_text: RwSignal<String>,
    pub head_text: RwSignal<String>,
    pub signers: Signers,
    pub site: StoredValue<SiteFiles, LocalStorage>,
    pub listing: RwSignal<Option<Listing>>,

    /// All that the user has brought, by the number in its address.
    pub brought: StoredValue<BTreeMap<u64, Arc<Input>>>,
    pub deliveries: StoredValue<VecDeque<Delivery>, LocalStorage>,
    pub held: StoredValue<Option<Held>>,
    /// The address of the text in the paste box, which further typing replaces.
    pub typed_at: StoredValue<Option<Address>>,
    /// Parts that came before their proof.
    pub early_parts: StoredValue<Vec<Part>>,
    pub subject: StoredValue<Option<Subject>>,
    pub tinkering: StoredValue<Tinkering>,

    pub shown: RwSignal<Shown>,
    /// What is shown is being checked again, and may no longer hold.
    pub is_stale: RwSignal<bool>,
    pub audit: RwSignal<Option<Arc<FinishedAudit>>>,
    pub progress: RwSignal<Progress>,
    /// Something to tell the user about their last input.
    pub notice: RwSignal<String>,
    /// For a screen reader.
    pub announcement: RwSignal<String>,

    /// A result that is drawn once off the page, so that the first real one is drawn sooner.
    pub rehearsal: RwSignal<Option<Arc<CheckedProof>>>,
    engines: StoredValue<Rc<Engines>, LocalStorage>,
    pub running: StoredValue<Option<AbortHandle>>,
}

impl App {
    pub fn new() -> Self {
        Self {
            key_text: RwSignal::default(),
            key_files: RwSignal::default(),
            root_text: RwSignal::default(),
            signers: Signers::load(),
            site: StoredValue::new_local(SiteFiles::new()),
            listing: RwSignal::default(),
            expected_text: RwSignal::default(),
            head_text: RwSignal::default(),
            brought: StoredValue::default(),
            deliveries: StoredValue::new_local(VecDeque::new()),
            held: StoredValue::default(),
            typed_at: StoredValue::default(),
            early_parts: StoredValue::default(),
            subject: StoredValue::default(),
            tinkering: StoredValue::default(),
            shown: RwSignal::new(Shown::Nothing),
            is_stale: RwSignal::default(),
            audit: RwSignal::default(),
            progress: RwSignal::default(),
            notice: RwSignal::default(),
            announcement: RwSignal::default(),
            rehearsal: RwSignal::default(),
            engines: StoredValue::new_local(Rc::default()),
            running: StoredValue::default(),
        }
    }

    pub fn engines(self) -> Rc<Engines> {
        self.engines.get_value()
    }

    pub fn expected_keys(self) -> Result<Vec<ExpectedKey>, KeyError> {
        let text = self.key_text.read();
        if text.trim().is_empty() { Ok(vec![]) } else { ExpectedKey::parse_all(&text) }
    }

    /// Keeps an input for Back and Forward. The clock keeps its number apart from those before a reload.
    pub fn keep(self, input: Arc<Input>) -> u64 {
        let mut brought = self.brought.write_value();
        let id = brought.last_key_value().map_or(js_sys::Date::now() as u64, |(id, _)| id + 1);
        brought.insert(id, input);
        id
    }
}

pub fn use_app() -> App {
    expect_context()
}
