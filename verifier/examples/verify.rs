//! Verifies every proof in a file: `cargo run --example verify -- FILE [KEY]`.

use std::{env, error::Error, fs};

use capsule_verifier::{ExpectedKey, Trust, Verifier, input::for_each_proof, text::visible};

fn main() -> Result<(), Box<dyn Error>> {
    let path = env::args().nth(1).ok_or("usage: verify FILE [KEY]")?;
    let expected =
        env::args().nth(2).map(|key| ExpectedKey::parse_all(&key)).transpose()?.unwrap_or_default();
    let verifier = Verifier::new(Trust { expected, ..Trust::default() }, vec![]);
    for_each_proof(&path, &fs::read(&path)?, false, &mut |found| {
        let report = found.map_or_else(|unreadable| unreadable, |proof| verifier.verify(proof));
        // A report quotes the file, so it is escaped before it reaches a terminal.
        println!("{}", visible(&format!("{}: {}. {}", report.file, report.verdict.title(), report.reason)));
    });
    Ok(())
}
