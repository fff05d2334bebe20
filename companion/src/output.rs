//! Writing files whole or not at all.

use std::{fs, io::Write, path::Path};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

pub fn folder_of(path: &Path) -> &Path {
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

pub fn cannot_write(path: &Path) -> impl FnOnce() -> String {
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

/// Waits for the lock of this name, and holds it until the result is dropped.
pub fn lock(path: &Path) -> Result<fs::File> {
    let file = fs::File::create(path).with_context(cannot_write(path))?;
    file.lock().with_context(|| format!("cannot lock {}", path.display()))?;
    Ok(file)
}
