//! `capsule audit`.

use anyhow::Result;
use capsule_verifier::audit::Audit;
use indicatif::{ProgressBar, ProgressStyle};

use crate::{args, exit::Exit, home::Home, proofs, terminal};

pub fn run(args: &args::Audit, home: Option<&Home>) -> Result<Exit> {
    let verifier = super::verify::verifier(&args.checking, home)?;
    let files = proofs::list_files(&args.checking.paths)?;
    // It draws only on a terminal. How many proofs one file holds is not known beforehand.
    let template = if files.len() > 1 { "{bar:40} {pos} of {len} proofs" } else { "{spinner} {pos} proofs" };
    let progress = ProgressBar::new(files.len() as u64).with_style(ProgressStyle::with_template(template)?);
    let gathered = proofs::gather(&files, &verifier, |(_, piece)| {
        if piece > 0 {
            progress.inc_length(1);
        }
        progress.inc(1);
    });
    progress.finish_and_clear();

    let (proofs, passed_over) = gathered?;
    let report = Audit::of(proofs, passed_over).against_head(args.head).finish();
    if args.json {
        terminal::print_raw(&(report.to_json() + "\n"))?;
    } else if args.csv {
        terminal::print_raw(&report.to_csv())?;
    } else {
        terminal::audit::render(&report).print()?;
    }
    match Exit::of_verdict(report.verdict, args.checking.any_signer) {
        Exit::Success if args.require_complete && !report.complete => {
            terminal::complain(
                "not met",
                "the set is not shown to be complete. Ask the issuer for a `capsule statement`",
            );
            Ok(Exit::Unconfirmed)
        }
        exit => Ok(exit),
    }
}
