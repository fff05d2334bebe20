//! Writing files whole or not at all.

use std::{fs, io::Write, path::Path};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.is_empty()).unwrap_or(Path::new("."))
}

pub fn cannot_write(path: &Path) -> impl FnOnce() -> String {
    move || format!("cannot write {}", path.display())
}

/// An empty file beside `path`, which goes away unless it is put in place.
pub fn staged(path: &Path) -> Result<NamedTempFile> {
    #[cfg_attr(not(unix), expect(unused_mut))]
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    builder.tempfile_in(folder_of(path)).with_context(cannot_write(path))
}

pub fn put_in_place(file: NamedTempFile, path: &Path, replaces: bool) -> Result<()> {
    file.as_file().sync_all().with_context(cannot_write(path))?;
    let persisted = if replaces { file.persist(path) } else { file.persist_noclobber(path) };
    persisted.map(drop).map_err(|error| error.error).with_context(cannot_write(path))
}

fn write(mut file: NamedTempFile, path: &Path, content: &[u8], replaces: bool) -> Result<()> {
    file.write_all(content).with_context(cannot_write(path))?;
    put_in_place(file, path, replaces)
}

pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    write(staged(path)?, path, content, true)
}

pub fn write_new(path: &Path, content: &[u8]) -> Result<()> {
    write(staged(path)?, path, content, false)
}

/// A new file that only its owner can read, and that outlasts a power cut.
pub fn write_secret(path: &Path, content: &[u8]) -> Result<()> {
    write_for_owner(path, content, false)
}

/// The same, in place of any file that is there.
pub fn write_secret_over(path: &Path, content: &[u8]) -> Result<()> {
    write_for_owner(path, content, true)
}

fn write_for_owner(path: &Path, content: &[u8], replaces: bool) -> Result<()> {
    let file = NamedTempFile::new_in(folder_of(path)).with_context(cannot_write(path))?;
    #[cfg(windows)]
    keep_to_owner(file.path())?;
    write(file, path, content, replaces)?;
    #[cfg(unix)]
    fs::File::open(folder_of(path))?.sync_all()?;
    Ok(())
}

/// Drops the rights that the file would inherit from its folder, and leaves those of its owner (S-1-3-4).
#[cfg(windows)]
fn keep_to_owner(path: &Path) -> Result<()> {
    let program = Path::new(&std::env::var_os("SystemRoot").context("SystemRoot is not set")?)
        .join(r"System32\icacls.exe");
    let ran = std::process::Command::new(program)
        .arg(path)
        .args(["/inheritance:r", "/grant:r", "*S-1-3-4:F"])
        .output()?;
    anyhow::ensure!(
        ran.status.success(),
        "cannot keep {} from other users. Use an NTFS drive",
        path.display()
    );
    Ok(())
}

/// Waits for the lock of this name, and holds it until the result is dropped.
pub fn lock(path: &Path) -> Result<fs::File> {
    let file = fs::File::create(path).with_context(cannot_write(path))?;
    file.lock().with_context(|| format!("cannot lock {}", path.display()))?;
    Ok(file)
}
