//! Brings a ledger, or an empty database, to the newest format in one transaction.

use anyhow::{Context, Result};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior};

use super::{Books, Which, signed};
use crate::home;

/// `PRAGMA user_version` is how many of these a ledger has had.
const SCHEMAS: [&str; 3] =
    [include_str!("schema/1.sql"), include_str!("schema/2.sql"), include_str!("schema/3.sql")];
pub const NEWEST: i64 = SCHEMAS.len() as i64;

pub fn migrate(connection: &mut Connection) -> Result<()> {
    let books = Books(connection.transaction_with_behavior(TransactionBehavior::Immediate)?);
    // Another process may have got here first.
    let version: u32 = books.0.pragma_query_value(None, "user_version", |row| row.get(0))?;
    for schema in SCHEMAS.iter().skip(version as usize) {
        books.0.execute_batch(schema)?;
    }
    if version < 2 {
        name_ledger(&books)?;
        let signed = signed::read(&books, Which::All, |_, _| Ok(()))
            .context("its spending cannot be added up again. Restore a backup")?;
        books.replace_tally(&signed.tally())?;
    }
    books.0.pragma_update(None, "user_version", NEWEST)?;
    books.commit()
}

/// Two copies of one ledger must get one name, or an audit would not see that they fork.
fn name_ledger(books: &Books<'_>) -> Result<()> {
    let first = books.0.query_row("SELECT hash FROM events WHERE ledger_index = 1", [], |row| row.get(0));
    let unique: String = first.optional()?.unwrap_or(alloy_primitives::hex::encode(home::moment()?.random));
    books.0.execute("INSERT INTO ledger (name) VALUES (?)", [format!("ledger-{unique:.32}")])?;
    Ok(())
}
