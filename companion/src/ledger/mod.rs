//! The issuer's ledger in SQLite. Everything about one step commits in one durable transaction.

mod authorizations;
mod books;
pub mod check;
mod gated;
mod migrate;
mod signed;
mod spending;
mod steps;

use std::{path::Path, time::Duration};

use anyhow::{Context, Result, ensure};
pub use books::{Books, Stored, Which};
pub use gated::Gated;
use rusqlite::{Connection, OpenFlags, TransactionBehavior};
pub use steps::Allowed;

use crate::home::Home;

/// `PRAGMA application_id`: "caps".
const APPLICATION_ID: i64 = 0x6361_7073;
const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub struct Ledger(Connection);

impl Ledger {
    /// Builds the ledger under another name first, so that a crash leaves no half-made one.
    pub fn create(home: &Home) -> Result<()> {
        let staged = tempfile::NamedTempFile::new_in(&home.0)?.into_temp_path();
        let mut connection = Connection::open(&staged)?;
        connection.pragma_update(None, "application_id", APPLICATION_ID)?;
        migrate::migrate(&mut connection)?;
        connection.pragma_update(None, "journal_mode", "WAL")?;
        connection.close().map_err(|(_, error)| error)?;
        Ok(staged.persist_noclobber(home.ledger_path())?)
    }

    /// It never makes a ledger: an empty one would reopen every budget and nonce.
    pub fn open(home: &Home) -> Result<Self> {
        let path = home.ledger_path();
        ensure!(
            path.exists(),
            "there is no ledger in {}. Run `capsule init`, or restore it",
            home.0.display()
        );
        Self::connect(&path).with_context(|| format!("cannot open the ledger {}", path.display()))
    }

    fn connect(path: &Path) -> Result<Self> {
        let mut connection = Connection::open_with_flags(
            path,
            OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
        )?;
        connection.busy_timeout(LONGEST_WAIT)?;
        let pragma = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
        let version = pragma("user_version")?;
        ensure!(pragma("application_id")? == APPLICATION_ID, "it is not a capsule ledger");
        ensure!(version <= migrate::NEWEST, "its format is version {version}. Get a newer `capsule`");
        // A restored backup is not in WAL mode yet. macOS needs fullfsync to reach the disk.
        connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON;")?;
        if version < migrate::NEWEST {
            migrate::migrate(&mut connection)?;
        }
        Ok(Self(connection))
    }

    /// A snapshot, which holds up no writer.
    pub fn read(&mut self) -> Result<Books<'_>> {
        Ok(Books(self.0.transaction()?))
    }

    /// Takes the one write lock at once, so that what is read stays true until the commit.
    pub fn write(&mut self) -> Result<Books<'_>> {
        Ok(Books(
            self.0
                .transaction_with_behavior(TransactionBehavior::Immediate)
                .context("cannot lock the ledger")?,
        ))
    }

    pub fn back_up(&self, path: &Path) -> Result<()> {
        ensure!(path.symlink_metadata().is_err(), "{} exists. Choose a new name", path.display());
        let folder = std::path::absolute(path)?.with_file_name("");
        let staged = tempfile::NamedTempFile::new_in(folder)
            .with_context(|| format!("cannot write {}", path.display()))?;
        self.0.execute("VACUUM INTO ?", [staged.path().to_str().context("the path is not Unicode")?])?;
        staged.as_file().sync_all()?;
        Ok(staged.persist_noclobber(path).map(drop)?)
    }
}
