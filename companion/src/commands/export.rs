//! `capsule export`.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use capsule_verifier::{Period, text::count};
use serde_json::json;

use super::outcome::deliver;
use crate::{
    args::{Export, Out},
    destination::Destination,
    exit::Exit,
    home::Home,
    ledger::{Books, Ledger, Which, signed},
    output::cannot_write,
    terminal::{self, PLAIN, Screen},
};

pub fn run(args: &Export, home: &Home) -> Result<Exit> {
    let mut ledger = Ledger::open_to_read(home)?;
    let books = ledger.read()?;
    match &args.id {
        Some(id) => one(&books, id, &args.out, home)?,
        None => {
            all_in(&books, args.during.period()?.context("name a payment or a period")?, &args.out, home)?
        }
    }
    Ok(Exit::Success)
}

fn one(books: &Books<'_>, id: &str, out: &Out, home: &Home) -> Result<()> {
    let stored = books.payment(id)?;
    let capsule = books.capsule(&stored)?;
    let destination = Destination::check(out, &stored.id, Some(&capsule), home)?;
    deliver(&stored.id, &capsule, None, &destination, false, out)
}

fn all_in(books: &Books<'_>, period: Period, out: &Out, home: &Home) -> Result<()> {
    let folder = out.out.as_deref().unwrap_or(Path::new("."));
    fs::create_dir_all(folder).with_context(cannot_write(folder))?;
    let mut written = 0;
    signed::each_verified(books, Which::WithEventIn(period), |_, capsule| {
        let Some((text, booked)) = capsule else { return Ok(()) };
        let file = Out { out: Some(folder.join(format!("{}.json", booked.id))), ..*out };
        written += 1;
        Destination::check(&file, &booked.id, Some(&text), home)?.write(&booked.id, &text)
    })?;
    if out.json {
        return terminal::print_json(&json!({ "folder": folder, "capsules": written }));
    }
    Screen::default()
        .line(PLAIN, &format!("Wrote {} into {}", count(written, "capsule"), folder.display()))
        .print()
}
