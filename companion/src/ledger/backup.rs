//! Backups. One that is restored goes on under a new name and from a place that no lost event can hold, so that what
//! was signed since it was made shows as a gap, and never as a fork.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use alloy_primitives::hex;
use anyhow::{Context, Result, ensure};
use capsule_verifier::text::count;
use rusqlite::{Connection, OpenFlags, params};
use tempfile::{NamedTempFile, TempPath};

use super::{Books, Damaged, Ledger, check, with_ending};
use crate::{
    files,
    home::{self, Home},
    output::{cannot_write, folder_of},
    terminal,
};

/// More places than a ledger could have lost.
const FAR: i64 = 1_000_000_000;

impl Ledger {
    pub fn back_up(&self, path: &Path) -> Result<()> {
        ensure!(path.symlink_metadata().is_err(), "{} exists. Choose a new name", path.display());
        let copy = marked_copy(&self.connection, folder_of(path)).with_context(cannot_write(path))?;
        Ok(copy.persist_noclobber(path)?)
    }

    /// The ledger that it replaces is kept beside it, and its new path is given back.
    pub fn restore(backup: &Path, force: bool, home: &Home) -> Result<Option<PathBuf>> {
        home.create()?;
        let lock = super::lock_file(home)?;
        lock.try_lock()
            .context("the ledger is in use. Stop the gate and every other `capsule` command first")?;
        let path = home.ledger_path();
        ensure!(
            !path.is_symlink(),
            "{} is a link to a file that is gone. Remove the link first",
            path.display()
        );
        let folder = folder_of(&path);
        ensure!(backup.is_file(), "there is no file {}", backup.display());
        let source = Connection::open_with_flags(backup, OpenFlags::SQLITE_OPEN_READ_ONLY);
        let copy =
            marked_copy(&source?, folder).with_context(|| format!("cannot read {}", backup.display()))?;
        match require_sound(&copy).with_context(|| format!("the backup {} is damaged", backup.display())) {
            Err(damage) if force => {
                terminal::complain("warning", &format!("{damage:#}. Restore another if you have one"))
            }
            sound => sound?,
        }
        if !force {
            require_no_step_lost(&copy, home)?;
        }
        let kept = folder.join(format!("replaced-{}.sqlite", home::moment()?.now.unix_millis()));
        let had_ledger = path.exists();
        for ending in ["", "-wal", "-shm"] {
            let old = with_ending(&path, ending);
            if old.exists() {
                std::fs::rename(old, with_ending(&kept, ending))?;
            }
        }
        copy.persist_noclobber(&path)?;
        Ok(had_ledger.then_some(kept))
    }
}

/// SQLite copies a file that was cut short without complaint.
fn require_sound(backup: &Path) -> Result<()> {
    check::consistent(&Ledger::connect_read_only(backup)?.read()?, None).map(drop)
}

/// Forgetting a step would reopen a budget, a go-ahead, a transfer or a request.
fn require_no_step_lost(backup: &Path, home: &Home) -> Result<()> {
    let present = match steps(&home.ledger_path()) {
        Err(error) if error.is::<Damaged>() || !home.ledger_path().exists() => return require_frozen(home),
        other => other.context("only --force replaces a ledger that cannot be read")?,
    };
    let kept = steps(backup)?;
    let payments: BTreeSet<_> = present.difference(&kept).map(|(id, _)| id).collect();
    ensure!(
        payments.is_empty(),
        "the ledger that is there knows more of {} than this backup does, and forgetting that could let more be paid \
         than you meant. If `capsule log verify` finds the ledger damaged, add --force",
        count(payments.len(), "payment")
    );
    // A ledger that is new or older cannot show what came after the backup.
    let is_same_ledger = present == kept && name(backup)? == name(&home.ledger_path())?;
    if is_same_ledger { Ok(()) } else { require_frozen(home) }
}

fn name(ledger: &Path) -> Result<String> {
    let ledger = Ledger::connect_read_only(ledger)?;
    Ok(ledger.connection.query_row("SELECT name FROM ledger", [], |row| row.get(0))?)
}

fn require_frozen(home: &Home) -> Result<()> {
    let policy = home.policy_path().and_then(|path| files::read_policy(&path));
    ensure!(
        policy.is_ok_and(|policy| policy.is_frozen()),
        "nothing here shows what was paid after this backup was made, so the budgets would allow that amount again. \
         First put your policy in {} with freeze_all set to true. Before you lift the freeze, look up those payments \
         in your wallet, and lower the caps by them",
        home.0.display()
    );
    Ok(())
}

/// Each payment's id, with each of its events, its go-ahead and its payer's latest signature.
fn steps(ledger: &Path) -> Result<BTreeSet<(String, String)>> {
    let query = "SELECT id, hash FROM payments JOIN events ON payment = number
        UNION ALL SELECT id, 'go-ahead' FROM payments JOIN gated ON payment = number WHERE has_go_ahead
        UNION ALL SELECT id, json FROM payments JOIN authorizations ON payment = number WHERE json IS NOT NULL";
    let ledger = Ledger::connect_read_only(ledger)?;
    let mut statement = ledger.connection.prepare(query)?;
    Ok(statement.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
}

pub(super) fn copy(source: &Connection, folder: &Path) -> Result<TempPath> {
    let staged = NamedTempFile::new_in(folder)?.into_temp_path();
    source.execute("VACUUM INTO ?", [staged.to_str().context("the path is not Unicode")?])?;
    Ok(staged)
}

fn marked_copy(source: &Connection, folder: &Path) -> Result<TempPath> {
    let staged = copy(source, folder)?;
    let mut connection = Connection::open(&staged)?;
    super::bring_up_to_date(&mut connection)?;
    connection.execute("UPDATE ledger SET is_backup = 1", [])?;
    connection.close().map_err(|(_, error)| error)?;
    std::fs::OpenOptions::new().write(true).open(&staged)?.sync_all()?;
    Ok(staged)
}

impl Books<'_> {
    /// The clock's milliseconds serve as the place: they outrun any ledger, and differ for each restoring.
    pub(super) fn resume_if_restored(&self) -> Result<()> {
        if self.0.prepare_cached("SELECT is_backup FROM ledger")?.query_row([], |row| row.get(0))? {
            let moment = home::moment()?;
            let name = format!("ledger-{}", hex::encode(moment.random));
            let update = "UPDATE ledger SET is_backup = 0, name = ?, resumes_after = ?";
            let now = moment.now.unix_millis();
            let head = i64::try_from(self.head()?.index)?;
            // The head is ahead of the clock if the clock was wrong at an earlier restore.
            let place = if now > head { now } else { head + FAR + now % FAR };
            self.0.execute(update, params![name, place])?;
        }
        Ok(())
    }
}
