//! The proofs that a site holds. What was found of each is remembered, so that adding one verifies only that one.

use std::{collections::BTreeMap, fs};

use anyhow::Result;
use capsule_verifier::{
    KnownSigners, Report, Source, Supplied, Trust, Verifier,
    audit::{Audit, AuditReport, Examined},
    internals::Outline,
};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    folder::{Folder, PROOFS, Stamp, WORK},
    pages,
};
use crate::files;

/// One proof, verified as a visitor's browser will verify it.
pub struct Checked {
    pub text: String,
    pub examined: Examined,
    pub report: Report,
    pub outline: Outline,
}

/// Only the site's own list counts. Under a revoked key, that takes the statements that vouch for its capsules.
pub fn verifier(signers: &KnownSigners, statements: Vec<Supplied>) -> Verifier {
    Verifier::new(Trust { known: signers.clone(), ..Trust::default() }, statements)
}

impl Checked {
    pub fn of(id: &str, text: String, verifier: &Verifier) -> Self {
        let (examined, (report, outline)) =
            verifier.check(&Source::from_text(id, &text).among_several(true), &[]);
        Self { text, examined, report, outline }
    }

    pub fn write(&self, id: &str, folder: &Folder, address: Option<&str>, has_error: bool) -> Result<()> {
        let shown = pages::Shown { id, report: &self.report, has_error };
        folder.write(&format!("{PROOFS}/{id}.json"), self.text.as_bytes())?;
        folder.write(&format!("{PROOFS}/{id}.svg"), pages::badge(&shown).as_bytes())?;
        folder
            .write(&format!("{PROOFS}/{id}.html"), pages::summary(&shown, &self.outline, address).as_bytes())
    }
}

/// All that a proof's result and summary depend on, beside the proof.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Basis {
    pub program: Stamp,
    pub signers: String,
    pub address: Option<String>,
    /// The names or hashes of the statements that vouch for capsules.
    pub vouchers: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Shelf(pub BTreeMap<String, (Option<Stamp>, Examined)>);

impl Shelf {
    /// What the last run found, of the files that have not changed since. It is empty if anything else has.
    pub fn remembered(folder: &Folder, basis: &Basis, stamps: &BTreeMap<String, Stamp>) -> Self {
        let bytes = fs::read(folder.path(WORK).join("shelf")).unwrap_or_default();
        let rest = postcard::take_from_bytes::<Basis>(&bytes).ok().filter(|(earlier, _)| earlier == basis);
        let mut shelf: Self = rest.and_then(|(_, rest)| postcard::from_bytes(rest).ok()).unwrap_or_default();
        shelf.0.retain(|id, (stamp, _)| stamp.as_ref() == stamps.get(id));
        shelf
    }

    /// Verifies these published proofs again, and gives them back so that their summaries can be renewed.
    pub fn examine(
        &mut self,
        ids: Vec<&String>,
        folder: &Folder,
        verifier: &Verifier,
    ) -> Result<BTreeMap<String, Checked>> {
        let check = |id: &String| {
            let text = files::with_source(&folder.proof_path(id), |source| Ok(source.text().to_owned()))?;
            super::admit::warn_of_secrets(id, &text);
            Ok((id.clone(), Checked::of(id, text, verifier)))
        };
        let checked: BTreeMap<String, Checked> = ids.into_par_iter().map(check).collect::<Result<_>>()?;
        self.add(&checked);
        Ok(checked)
    }

    pub fn add(&mut self, checked: &BTreeMap<String, Checked>) {
        self.0.extend(checked.iter().map(|(id, checked)| (id.clone(), (None, checked.examined.clone()))));
    }

    /// Call it before the site changes, so that the run after a killed one renews everything.
    pub fn forget(folder: &Folder) -> Result<()> {
        folder.remove(&format!("{WORK}/shelf"))
    }

    pub fn audit(&self) -> AuditReport {
        Audit::of(self.0.values().map(|(_, examined)| examined.clone()), vec![]).of_all_time().finish()
    }

    pub fn remember(mut self, folder: &Folder, basis: &Basis) -> Result<()> {
        for (id, (stamp, _)) in self.0.iter_mut().filter(|(_, (stamp, _))| stamp.is_none()) {
            *stamp = Some(Stamp::of(&folder.proof_path(id).metadata()?)?);
        }
        folder.write(&format!("{WORK}/shelf"), &postcard::to_vec(&(basis, self))?)
    }
}
