//! Where a capsule is written. It never replaces something else unasked.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use capsule_verifier::{input::decode, internals::is_later_version};

use crate::{
    args::Out,
    files,
    home::Home,
    output::{cannot_write, folder_of, replace, write_new},
};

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
            "--out must name a file, and {} is not a file",
            path.display()
        );
        tempfile::tempfile_in(folder_of(&path)).with_context(cannot_write(&path))?;
        let destination = Self { path, force: out.force };
        if destination.path.symlink_metadata().is_ok() && !destination.holds_version_of(capsule) {
            require_free(&destination.path, out.force, home)?;
        }
        Ok(destination)
    }

    /// Whether the file is this capsule, or an earlier version of it.
    fn holds_version_of(&self, capsule: Option<&str>) -> bool {
        capsule
            .zip(files::read(&self.path).ok())
            .is_some_and(|(new, old)| is_later_version(new, &decode(&old)))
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

pub fn require_free(path: &Path, force: bool, home: &Home) -> Result<()> {
    if path.symlink_metadata().is_ok() {
        let shown = path.display();
        ensure!(force, "{shown} exists, and holds something else. Choose another --out, or add --force");
        let is_in_home = folder_of(path).canonicalize()? == home.0.canonicalize()?;
        ensure!(!is_in_home, "{shown} is in CAPSULE_HOME, where not even --force replaces a file");
    }
    Ok(())
}
