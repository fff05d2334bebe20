//! `capsule export`.

use anyhow::Result;

use super::outcome::deliver;
use crate::{args::Out, destination::Destination, exit::Exit, home::Home, ledger::Ledger};

pub fn run(id: &str, out: &Out, home: &Home) -> Result<Exit> {
    let mut ledger = Ledger::open(home)?;
    let books = ledger.read()?;
    let stored = books.payment(id)?;
    let capsule = books.capsule(&stored)?;
    let destination = Destination::check(out, &stored.id, Some(&capsule), home)?;
    deliver(&stored.id, &capsule, None, &destination, false, out).map(|()| Exit::Success)
}
