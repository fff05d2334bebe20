//! The verification page's own files: where they come from, and putting them in a site.

use std::{collections::BTreeMap, fs, io::Read, path::Path};

use anyhow::{Context, Result, ensure};
use flate2::read::GzDecoder;

use super::folder::{Folder, SIGNERS};

pub const FRONT: &str = "index.html";
const WORKER: &str = "service-worker.js";
/// The owner may have changed this one.
const HOST_SETTINGS: &str = "vercel.json";

#[cfg(feature = "page")]
const CARRIED: Option<&[u8]> = Some(include_bytes!(env!("CAPSULE_SITE_ARCHIVE")));
#[cfg(not(feature = "page"))]
const CARRIED: Option<&[u8]> = None;

/// By name.
pub struct Page(BTreeMap<String, Vec<u8>>);

fn is_of_page(name: &str) -> bool {
    name != SIGNERS && !name.starts_with('.')
}

impl Page {
    /// From `--site`, or else the one that this program carries.
    pub fn find(site: Option<&Path>) -> Result<Option<Self>> {
        let page = match (site, CARRIED) {
            (Some(path), _) => {
                Self::read(path).with_context(|| format!("cannot read the site {}", path.display()))?
            }
            (None, Some(archive)) => Self::unpack(archive)?,
            (None, None) => return Ok(None),
        };
        let is_whole = [FRONT, WORKER].iter().all(|name| page.0.contains_key(*name));
        ensure!(
            is_whole,
            "--site must be a folder that `make site` built, or a release's capsule-site.tar.gz"
        );
        Ok(Some(page))
    }

    fn read(path: &Path) -> Result<Self> {
        if !path.is_dir() {
            return Self::unpack(fs::File::open(path)?);
        }
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(path)? {
            let path = entry?.path();
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if path.is_file() && is_of_page(&name) {
                files.insert(name.into(), fs::read(&path)?);
            }
        }
        Ok(Self(files))
    }

    /// The files of the archive's one folder. Only their own names are used, so none can land outside the site.
    fn unpack(archive: impl Read) -> Result<Self> {
        let mut files = BTreeMap::new();
        for entry in tar::Archive::new(GzDecoder::new(archive)).entries()? {
            let mut entry = entry?;
            let path = entry.path()?.into_owned();
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if entry.header().entry_type().is_file() && path.components().count() <= 2 && is_of_page(&name) {
                entry.read_to_end(files.entry(name.into()).or_default())?;
            }
        }
        Ok(Self(files))
    }

    /// What the page names goes in before it, and what only the old page named goes after, so it always loads.
    pub fn install(&self, folder: &Folder) -> Result<()> {
        let mut files: Vec<_> = self.0.iter().collect();
        files.retain(|(name, _)| *name != HOST_SETTINGS || !folder.path(name).exists());
        files.sort_by_key(|(name, _)| [FRONT, WORKER].iter().position(|last| last == name));
        for (name, content) in files {
            folder.write(name, content)?;
        }
        for entry in fs::read_dir(folder.path(""))? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if name.starts_with("verifier-") && name.ends_with(".wasm") && !self.0.contains_key(&name) {
                folder.remove(&name)?;
            }
        }
        Ok(())
    }
}
