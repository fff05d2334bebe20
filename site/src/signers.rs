//! The known signers, as this browser stores them.

use capsule_verifier::{KnownSigners, SignersError};
use leptos::prelude::*;
use web_sys::Storage;

const STORAGE_KEY: &str = "capsule.signers";

/// The stored list; an error if it is damaged or newer, and then it is left alone until the user resets it.
#[derive(Clone, Copy)]
pub struct Signers(pub RwSignal<Result<KnownSigners, SignersError>>);

fn storage() -> Option<Storage> {
    window().local_storage().ok()?
}

fn stored_text() -> Option<String> {
    storage()?.get_item(STORAGE_KEY).ok()?
}

fn stored() -> Result<KnownSigners, SignersError> {
    stored_text().map_or_else(|| Ok(KnownSigners::default()), |json| KnownSigners::parse(&json))
}

impl Signers {
    pub fn load() -> Self {
        Self(RwSignal::new(stored()))
    }

    /// For when another tab has changed them.
    pub fn reload(self) {
        self.0.set(stored());
    }

    pub fn usable(self) -> KnownSigners {
        self.0.get().unwrap_or_default()
    }

    /// Even a list that cannot be read, so that a reset loses nothing.
    pub fn export(self) -> String {
        match self.0.get_untracked() {
            Ok(signers) => signers.to_json(),
            Err(_) => stored_text().unwrap_or_default(),
        }
    }

    pub fn change(
        self,
        change: impl FnOnce(&mut KnownSigners) -> Result<(), SignersError>,
    ) -> Result<(), String> {
        let mut signers = self.0.get_untracked().map_err(|error| error.to_string())?;
        change(&mut signers).map_err(|error| error.to_string())?;
        self.store(signers)
    }

    pub fn store(self, signers: KnownSigners) -> Result<(), String> {
        let stored = storage().and_then(|storage| storage.set_item(STORAGE_KEY, &signers.to_json()).ok());
        self.0.set(Ok(signers));
        // Safari otherwise clears a site's storage after seven days without a visit.
        let manager = window().navigator().storage();
        if !manager.is_undefined() {
            drop(manager.persist());
        }
        stored.ok_or("This browser stores nothing, so the list lasts only until you leave. Export it.".into())
    }
}
