//! Writing files whole or not at all, and never over something else unasked.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use capsule_verifier::{Json, input::decode};
use tempfile::NamedTempFile;

use crate::{args::Out, files, home::Home};

const RECEIPT_SIGNATURE: &str = "/decision/receipt_signature";
const CHAIN: &str = "/audit/audit_segment/audit_chain_segment";

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg_attr(not(unix), expect(unused_variables, unused_mut))]
fn staged(path: &Path, content: &[u8], mode: u32) -> std::io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
    let mut file = builder.tempfile_in(folder_of(path))?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    Ok(file)
}

fn cannot_write(path: &Path) -> impl FnOnce() -> String {
    move || format!("cannot write {}", path.display())
}

pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    staged(path, content, 0o666)
        .and_then(|file| Ok(file.persist(path).map(drop)?))
        .with_context(cannot_write(path))
}

pub fn write_new(path: &Path, content: &[u8]) -> Result<()> {
    staged(path, content, 0o666)
        .and_then(|file| Ok(file.persist_noclobber(path).map(drop)?))
        .with_context(cannot_write(path))
}

/// A new file that only its owner can read, and that outlasts a power cut.
pub fn write_secret(path: &Path, content: &[u8]) -> Result<()> {
    staged(path, content, 0o600)
        .and_then(|file| Ok(file.persist_noclobber(path).map(drop)?))
        .with_context(cannot_write(path))?;
    #[cfg(unix)]
    fs::File::open(folder_of(path))?.sync_all()?;
    Ok(())
}

/// Whether the capsule `new` is `old` or a later version of it, and so loses nothing that `old` has signed.
pub fn leads_to(old: &str, new: &str) -> bool {
    let (Ok(old), Ok(new)) = (Json::parse(old), Json::parse(new)) else { return false };
    let (earlier, later) = (old.at(CHAIN).items(), new.at(CHAIN).items());
    old.at(RECEIPT_SIGNATURE) == new.at(RECEIPT_SIGNATURE)
        && earlier.len() <= later.len()
        && earlier.iter().zip(later).all(|(a, b)| a.at("/event_hash") == b.at("/event_hash"))
}

/// Where a capsule is to go. Making one checks the place, so that a bad one is noticed before any commit.
pub struct Destination {
    pub path: PathBuf,
    force: bool,
}

impl Destination {
    /// `capsule` is what will be written, where that is known yet.
    pub fn check(out: &Out, id: &str, capsule: Option<&str>, home: &Home) -> Result<Self> {
        let path = out.out.clone().unwrap_or_else(|| format!("{id}.json").into());
        let is_file_name =
            path != Path::new("-") && !path.to_string_lossy().ends_with(std::path::is_separator);
        let existing = fs::metadata(&path)
            .map(Some)
            .or_else(|e| if e.kind() == std::io::ErrorKind::NotFound { Ok(None) } else { Err(e) });
        let existing = existing.with_context(cannot_write(&path))?;
        ensure!(
            is_file_name && existing.as_ref().is_none_or(|it| it.is_file()),
            "--out must name a file, and {} is none",
            path.display()
        );
        tempfile::tempfile_in(folder_of(&path)).with_context(cannot_write(&path))?;
        let destination = Self { path, force: out.force };
        if destination.path.symlink_metadata().is_ok() && !destination.holds_version_of(capsule) {
            let shown = destination.path.display();
            ensure!(
                out.force,
                "{shown} exists, and holds something else. Choose another --out, or add --force"
            );
            let is_in_home = folder_of(&destination.path).canonicalize()? == home.0.canonicalize()?;
            ensure!(!is_in_home, "{shown} is in CAPSULE_HOME, where not even --force replaces a file");
        }
        Ok(destination)
    }

    /// Whether the file is this capsule, or an earlier version of it.
    fn holds_version_of(&self, capsule: Option<&str>) -> bool {
        capsule.zip(files::read(&self.path).ok()).is_some_and(|(new, old)| leads_to(&decode(&old), new))
    }

    /// Call it after the commit: until then the capsule proves something that may never have happened.
    pub fn write(&self, id: &str, capsule: &str) -> Result<()> {
        // The file may have appeared since the check, as when a retry raced this process.
        let written = write_new(&self.path, capsule.as_bytes()).or_else(|error| {
            match self.force || self.holds_version_of(Some(capsule)) {
                true => replace(&self.path, capsule.as_bytes()),
                false => Err(error),
            }
        });
        written.with_context(|| {
            format!("{id} is in the ledger, but its capsule is not written. Run `capsule export {id}`")
        })
    }
}
