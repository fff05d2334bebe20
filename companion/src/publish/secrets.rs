//! Keeps private keys out of a folder that is about to be public.

use std::path::Path;

use anyhow::{Result, ensure};
use capsule_verifier::input::decode;
use walkdir::WalkDir;

use crate::{files, home::Home};

/// A key file is tiny. Larger files are the site's own, or were checked when they were published.
const LARGEST_KEY_FILE: u64 = 32 * 1024;

/// Spellings of the issuer's own seed, in lower case.
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn of(home: &Home) -> Result<Self> {
        if !home.key_path().exists() {
            return Ok(Self(vec![]));
        }
        let pem = files::read_text(&home.key_path())?;
        let body = pem.lines().find(|line| line.len() > 40).unwrap_or(&pem).trim().to_ascii_lowercase();
        Ok(Self(vec![alloy_primitives::hex::encode(home.seed()?), body]))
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
        for entry in WalkDir::new(site).follow_links(true) {
            let entry = entry?;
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
