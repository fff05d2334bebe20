//! A site's folder, held by one run at a time. Each file is replaced whole, so a killed run leaves a site that works.

use std::{
    collections::BTreeMap,
    fs,
    io::Write,
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, Result, ensure};
use capsule_verifier::internals::is_clutter;
use serde::{Deserialize, Serialize};

use super::page::FRONT;
use crate::output::{self, cannot_write};

pub const SIGNERS: &str = "signers.json";
pub const PROOFS: &str = "proofs";
/// Holds the lock, and what is remembered between runs.
pub const WORK: &str = ".publish";
pub const ID_DIGITS: usize = 20;
/// What a host or a repository puts in a folder that is otherwise empty.
const HOSTS_OWN: [&str; 4] = [".vercel", ".github", ".nojekyll", "CNAME"];

pub struct Folder {
    root: PathBuf,
    _lock: fs::File,
}

/// Changes when a file does.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Stamp(u64, SystemTime);

impl Stamp {
    pub fn of(metadata: &fs::Metadata) -> Result<Self> {
        Ok(Self(metadata.len(), metadata.modified()?))
    }
}

pub fn has_page(root: &Path) -> bool {
    root.join(FRONT).exists() && root.join(SIGNERS).exists()
}

/// The id of the proof that a file in `proofs/` belongs to.
pub fn id_of(name: &str) -> Option<&str> {
    let (id, _) = name.split_once('.')?;
    (id.len() == ID_DIGITS && id.bytes().all(|digit| digit.is_ascii_hexdigit())).then_some(id)
}

impl Folder {
    /// Waits for any other run. It refuses a folder that holds something else, which the page would overwrite.
    pub fn lock(root: &Path) -> Result<Self> {
        let mut names = fs::read_dir(root).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let is_empty =
            names.all(|name| is_clutter(&name.to_string_lossy()) || HOSTS_OWN.iter().any(|own| name == *own));
        let is_ours = is_empty || has_page(root) || root.join(WORK).exists();
        ensure!(is_ours, "{} is neither empty nor a proof site. Name a new folder", root.display());
        for name in [WORK, PROOFS] {
            fs::create_dir_all(root.join(name)).with_context(cannot_write(root))?;
        }
        let lock = output::lock(&root.join(WORK).join("lock"))?;
        fs::write(root.join(WORK).join(".gitignore"), "*\n").with_context(cannot_write(root))?;
        Ok(Self { root: root.into(), _lock: lock })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn proof_path(&self, id: &str) -> PathBuf {
        self.root.join(PROOFS).join(format!("{id}.json"))
    }

    /// It does not wait for the disk, as all of it can be made again.
    pub fn write(&self, name: &str, content: &[u8]) -> Result<()> {
        let path = self.path(name);
        let is_as_long = path.metadata().is_ok_and(|present| present.len() == content.len() as u64);
        if is_as_long && fs::read(&path).is_ok_and(|present| present == content) {
            return Ok(());
        }
        let mut staged = output::staged(&self.path(WORK).join("next"))?;
        staged.write_all(content).with_context(cannot_write(&path))?;
        staged.persist(&path).map(drop).with_context(cannot_write(&path))
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        match fs::remove_file(self.path(name)) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
            removed => removed.with_context(|| format!("cannot remove {name}")),
        }
    }

    /// Each published proof, by its id.
    pub fn stamps(&self) -> Result<BTreeMap<String, Stamp>> {
        let mut stamps = BTreeMap::new();
        for entry in fs::read_dir(self.path(PROOFS))? {
            let entry = entry?;
            let name = entry.file_name();
            if let Some(id) = name.to_str().filter(|name| name.ends_with(".json")).and_then(id_of) {
                stamps.insert(id.into(), Stamp::of(&entry.metadata()?)?);
            }
        }
        Ok(stamps)
    }
}
