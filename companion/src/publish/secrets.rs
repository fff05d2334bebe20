//! Keeps private keys out of a folder that is about to be public.

use std::path::Path;

use anyhow::{Result, ensure};
use capsule_verifier::input::decode;
use walkdir::{DirEntry, WalkDir};

use super::folder::{WORK, id_of};
use crate::{files, home::Home, own_keys};

/// A key file is tiny. Larger files are the site's own.
const LARGEST_KEY_FILE: u64 = 32 * 1024;

/// Spellings of the issuer's own seeds, in lower case.
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn of(home: &Home) -> Result<Self> {
        let spellings =
            |seed| Ok([alloy_primitives::hex::encode(seed), own_keys::pem_body(seed)?.to_ascii_lowercase()]);
        Ok(Self(home.seeds()?.into_iter().map(spellings).collect::<Result<Vec<_>>>()?.concat()))
    }

    pub fn are_in(&self, text: &str) -> bool {
        let text = text.to_ascii_lowercase();
        text.contains("private key-----") || self.0.iter().any(|secret| text.contains(secret))
    }

    pub fn require_none_in(&self, site: &Path, home: &Home) -> Result<()> {
        let is_home_inside = home
            .0
            .canonicalize()
            .is_ok_and(|home| site.canonicalize().is_ok_and(|site| home.starts_with(site)));
        ensure!(
            !is_home_inside,
            "CAPSULE_HOME is inside {}, so your private key would be published. Move it out",
            site.display()
        );
        // Proofs, their summaries and their badges were checked when they were published.
        let is_other = |entry: &DirEntry| {
            id_of(&entry.file_name().to_string_lossy()).is_none() && entry.file_name() != WORK
        };
        for entry in WalkDir::new(site).follow_links(true).into_iter().filter_entry(is_other) {
            let entry = match entry {
                // Another run may be replacing it.
                Err(error)
                    if error.io_error().is_some_and(|it| it.kind() == std::io::ErrorKind::NotFound) =>
                {
                    continue;
                }
                entry => entry?,
            };
            if entry.file_type().is_file() && entry.metadata()?.len() <= LARGEST_KEY_FILE {
                let is_secret = self.are_in(&decode(&files::read(entry.path())?));
                ensure!(
                    !is_secret,
                    "{} holds a private key. Move it out of the site",
                    entry.path().display()
                );
            }
        }
        Ok(())
    }
}
