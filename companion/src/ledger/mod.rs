//! The issuer's ledger in SQLite. Everything about one step commits in one durable transaction.

mod authorizations;
mod backup;
mod books;
pub mod check;
mod choice;
mod gated;
mod migrate;
mod periods;
mod rivals;
pub mod signed;
mod spending;
mod steps;

use std::{
    fs,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
pub use books::{Books, Stored};
use capsule_verifier::Key;
pub use choice::Which;
pub use gated::Gated;
pub use periods::Bounds;
use rusqlite::{
    Connection,
    ErrorCode::{DatabaseCorrupt, NotADatabase},
    OpenFlags, TransactionBehavior,
};
pub use steps::Allowed;

use tempfile::TempPath;

use crate::home::Home;

/// `PRAGMA application_id`: "caps".
const APPLICATION_ID: i64 = 0x6361_7073;
const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub struct Ledger {
    connection: Connection,
    /// Of a read-only ledger of an earlier format: the copy that was migrated in its place.
    _copy: Option<TempPath>,
    /// Shared among all who have it open, so that no backup is put in its place meanwhile.
    _in_use: Option<fs::File>,
}

/// The file is there, but is no whole ledger.
#[derive(Debug, thiserror::Error)]
#[error("it is not a capsule ledger, or it is damaged or cut short")]
pub struct Damaged;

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
        let path = existing(home)?;
        let cannot_open = || format!("cannot open the ledger {}", path.display());
        let in_use = lock_file(home).with_context(cannot_open)?;
        in_use.lock_shared().with_context(cannot_open)?;
        Ok(Self { _in_use: Some(in_use), ..Self::connect(&path).with_context(cannot_open)? })
    }

    /// The same, but it also takes a home that cannot be written to.
    pub fn open_to_read(home: &Home) -> Result<Self> {
        let path = existing(home)?;
        if tempfile::tempfile_in(&home.0).is_ok() && fs::File::options().append(true).open(&path).is_ok() {
            return Self::open(home);
        }
        Self::connect_read_only(&path).with_context(|| format!("cannot open the ledger {}", path.display()))
    }

    /// Every key that has signed the home's ledger, oldest first. None if it has no ledger.
    pub fn signers_in(home: &Home) -> Result<Vec<Key>> {
        if !home.ledger_path().exists() {
            return Ok(vec![]);
        }
        Self::open_to_read(home)?.read()?.signers()
    }

    fn connect(path: &Path) -> Result<Self> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut connection = Connection::open_with_flags(path, flags)?;
        connection.busy_timeout(LONGEST_WAIT)?;
        let is_current = version(&connection)? == migrate::NEWEST;
        // A restored backup is not in WAL mode yet. macOS needs fullfsync to reach the disk.
        connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON;")?;
        if !is_current {
            migrate::migrate(&mut connection)?;
        }
        Ok(Self { connection, _copy: None, _in_use: None })
    }

    fn connect_read_only(path: &Path) -> Result<Self> {
        let mut uri =
            url::Url::from_file_path(std::path::absolute(path)?).ok().context("its path cannot be used")?;
        // With no log beside it nothing has it open, and SQLite could not make the files that it locks by.
        if !with_ending(path, "-wal").exists() {
            uri.set_query(Some("immutable=1"));
        }
        let connection = Connection::open_with_flags(
            uri.as_str(),
            OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
        )?;
        if version(&connection)? == migrate::NEWEST {
            return Ok(Self { connection, _copy: None, _in_use: None });
        }
        let copy = backup::copy(&connection, &std::env::temp_dir())?;
        Ok(Self { connection: Self::connect(&copy)?.connection, _copy: Some(copy), _in_use: None })
    }

    /// A snapshot, which holds up no writer.
    pub fn read(&mut self) -> Result<Books<'_>> {
        Ok(Books(self.connection.transaction()?))
    }

    /// Takes the one write lock at once, so that what is read stays true until the commit.
    pub fn write(&mut self) -> Result<Books<'_>> {
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate);
        let books = Books(transaction.context("cannot lock the ledger")?);
        books.resume_if_restored()?;
        Ok(books)
    }

    /// Closing waits for the disk, so other work can go on meanwhile.
    pub fn close_during<T>(self, work: impl FnOnce() -> T) -> T {
        thread::scope(|scope| {
            // A thread that cannot start drops the ledger at once, which closes it as well.
            let _ = thread::Builder::new().spawn_scoped(scope, move || drop(self));
            work()
        })
    }
}

/// The path of one of the files that SQLite keeps beside a ledger.
fn with_ending(ledger: &Path, ending: &str) -> PathBuf {
    let mut path = ledger.as_os_str().to_owned();
    path.push(ending);
    path.into()
}

fn lock_file(home: &Home) -> std::io::Result<fs::File> {
    fs::File::options().create(true).read(true).append(true).open(home.0.join("ledger.lock"))
}

fn existing(home: &Home) -> Result<PathBuf> {
    let path = home.ledger_path();
    ensure!(path.exists(), "there is no ledger in {}. Run `capsule init`, or restore it", home.0.display());
    Ok(path)
}

fn version(connection: &Connection) -> Result<i64> {
    let read = "SELECT application_id, user_version FROM pragma_application_id, pragma_user_version";
    let (application, version): (i64, i64) = match connection.query_row(read, [], |row| row.try_into()) {
        Err(error) if matches!(error.sqlite_error_code(), Some(DatabaseCorrupt | NotADatabase)) => {
            bail!(Damaged)
        }
        other => other?,
    };
    ensure!(application == APPLICATION_ID, Damaged);
    ensure!(version <= migrate::NEWEST, "its format is version {version}. Get a newer `capsule`");
    Ok(version)
}

fn bring_up_to_date(connection: &mut Connection) -> Result<()> {
    if version(connection)? < migrate::NEWEST { migrate::migrate(connection) } else { Ok(()) }
}
