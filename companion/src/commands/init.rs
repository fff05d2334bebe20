//! `capsule init`. It makes what is missing, and touches nothing that is there.

use std::path::Path;

use anyhow::{Result, ensure};
use capsule_verifier::issue::{STARTER_POLICY, STARTER_REQUEST};

use crate::{
    exit::Exit,
    home::Home,
    ledger::Ledger,
    output,
    terminal::{BOLD, Cell, DIM, PLAIN, Screen, cell},
};

pub fn run(home: &Home, new_ledger: bool) -> Result<Exit> {
    let key = home.key_path();
    let ledger = home.ledger_path();
    let policy = home.policy_path()?;
    let request = Path::new("request.json");
    ensure!(
        ledger.exists() || !key.exists() || new_ledger,
        "there is a key in {} but no ledger. An empty one would reopen every budget and fork the log. Restore the \
         ledger, or add --new-ledger if this key has never signed",
        home.0.display()
    );
    home.create()?;
    // The ledger goes first, so that a crash here never leaves a key without one.
    let rows = [
        unless_present("Ledger", &ledger, || Ledger::create(home))?,
        unless_present("Key", &key, || home.create_key())?,
        unless_present("Policy", &policy, || output::write_new(&policy, STARTER_POLICY.as_bytes()))?,
        unless_present("Request", request, || output::write_new(request, STARTER_REQUEST.as_bytes()))?,
    ];
    Screen::default()
        .table("", &rows)
        .section(
            "Your public key. Give it to those who check your capsules:",
            &[vec![cell(PLAIN, home.issuer()?.key().to_string())]],
        )
        .section("Next:", &[vec![cell(BOLD, "capsule emit request.json --out capsule.json")]])
        .print()?;
    Ok(Exit::Success)
}

fn unless_present(label: &str, path: &Path, make: impl FnOnce() -> Result<()>) -> Result<Vec<Cell>> {
    let done = if path.exists() { "kept" } else { make().map(|()| "made")? };
    Ok(vec![cell(PLAIN, label), cell(DIM, done), cell(PLAIN, path.to_string_lossy())])
}
