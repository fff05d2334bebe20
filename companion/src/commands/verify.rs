//! `capsule verify`.

use anyhow::Result;
use capsule_verifier::{Decision, Report, Trust, Verdict, Verifier, text::count};

use crate::{
    args::{Checking, Verify},
    exit::Exit,
    files,
    home::Home,
    proofs,
    terminal::{self, DIM, PLAIN, Screen, cell, report},
};

pub fn verifier(args: &Checking, home: Option<&Home>) -> Result<Verifier> {
    let known = home.map(Home::known_signers).transpose()?.unwrap_or_default();
    let trust =
        Trust { expected: files::read_keys(&args.expected)?, known, root: args.root, listed_by_site: None };
    Ok(Verifier::new(trust, args.with.iter().map(|path| files::read_supplied(path)).collect::<Result<_>>()?))
}

pub fn run(args: Verify, home: Option<&Home>) -> Result<Exit> {
    let verifier = verifier(&args.checking, home)?;
    let paths = proofs::list_files(&[args.checking.paths, args.path].concat())?;
    let reports =
        proofs::map(&paths, |found| found.map_or_else(|report| report, |proof| verifier.verify(proof)));
    match &reports[..] {
        _ if args.json => {
            reports.iter().try_for_each(|report| terminal::print_raw(&(report.to_json() + "\n")))?
        }
        [only] => report::full(only).print()?,
        several => list(several).print()?,
    }
    let worst = reports.iter().map(|report| report.verdict).min().unwrap_or(Verdict::Unreadable);
    let is_allowing_capsule = |report: &Report| {
        report.payment().is_some_and(|it| it.decision == Decision::Allow && it.amount_usd.is_some())
    };
    if args.require_allow && worst > Verdict::Unreadable && !reports.iter().all(is_allowing_capsule) {
        return Ok(Exit::Denied);
    }
    Ok(Exit::of_verdict(worst, args.checking.any_signer))
}

fn list(reports: &[Report]) -> Screen {
    let rows = reports.iter().map(report::brief).flat_map(|(line, why)| {
        [line].into_iter().chain(why.map(|why| vec![cell(PLAIN, ""), cell(PLAIN, why)]))
    });
    let verified = reports.iter().filter(|report| report.verdict == Verdict::Verified).count();
    let mut screen = Screen::default();
    screen.table("", &rows.collect::<Vec<_>>()).line(PLAIN, "");
    screen.line(PLAIN, &format!("{verified} of {} verified.", count(reports.len(), "proof")));
    if reports.iter().any(|report| report.verdict == Verdict::Intact) {
        screen.line(DIM, "Intact means that nothing confirms who signed. Give the issuer's key with --key.");
    }
    screen.line(DIM, "Each was checked on its own. `capsule audit` also checks them against each other.");
    screen
}
