//! `capsule verify`.

use anyhow::Result;
use capsule_verifier::{
    Decision, Report, Trust, Verdict, Verifier,
    internals::Outline,
    text::{count, visible},
};
use serde::Serialize;

use crate::{
    args::{Checking, Verify},
    exit::Exit,
    files,
    home::Home,
    proofs,
    terminal::{self, DIM, PLAIN, Screen, report},
};

const MOST_COMPLAINTS: usize = 20;

pub fn verifier(args: &Checking, home: Option<&Home>) -> Result<Verifier> {
    let known = home.map(Home::known_signers).transpose()?.unwrap_or_default();
    let trust = Trust {
        expected: files::read_keys(&args.expected)?,
        known,
        roots: args.roots.clone(),
        listed_by_site: None,
    };
    Ok(Verifier::new(trust, args.with.iter().map(|path| files::read_supplied(path)).collect::<Result<_>>()?))
}

pub fn run(args: Verify, home: Option<&Home>) -> Result<Exit> {
    let verifier = verifier(&args.checking, home)?.expecting(args.expect.clone());
    let paths = proofs::list_files(&[&args.checking.paths[..], &args.path].concat())?;
    let reports: Vec<Report> = if args.json {
        let (reports, passed_over) = proofs::gather::<Report>(&paths, &verifier, drop)?;
        passed_over
            .iter()
            .for_each(|it| terminal::complain("passed over", &format!("{} is {}", it.file, it.what)));
        reports.iter().try_for_each(|report| print_json(report, &args))?;
        reports
    } else {
        let (results, passed_over) = proofs::gather::<(Report, Outline)>(&paths, &verifier, drop)?;
        let mut screen = if let [(report, outline)] = &results[..] {
            report::full(report, outline)
        } else {
            list(&results)
        };
        screen.section("Passed over", &report::passed_over_rows(&passed_over)).print()?;
        results.into_iter().map(|(report, _)| report).collect()
    };

    let worst = reports.iter().map(|report| report.verdict).min().unwrap_or(Verdict::Unreadable);
    let mut unmet = reports.iter().flat_map(|report| unmet(report, &args)).peekable();
    if worst > Verdict::Unreadable && unmet.peek().is_some() {
        unmet.take(MOST_COMPLAINTS).for_each(|why| terminal::complain("not met", &why));
        return Ok(Exit::Denied);
    }
    Ok(Exit::of_verdict(worst, args.checking.any_signer))
}

/// The report, and in `unmet` what keeps it from meeting the flags.
fn print_json(report: &Report, args: &Verify) -> Result<()> {
    #[derive(Serialize)]
    struct Line<'a> {
        #[serde(flatten)]
        report: &'a Report,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        unmet: Vec<String>,
    }
    let line = serde_json::to_string(&Line { report, unmet: unmet(report, args) })?;
    terminal::print_raw(&format!("{}\n", visible(&line)))
}

fn unmet(report: &Report, args: &Verify) -> Vec<String> {
    let file = &report.file;
    let payment = report.payment();
    let mut unmet: Vec<String> = report.mismatches().map(|why| format!("{file}: {why}")).collect();
    if args.require_allow
        && !payment.is_some_and(|it| it.decision == Decision::Allow && it.amount_usd.is_some())
    {
        unmet.push(format!("{file} is not a capsule that allows"));
    }
    if args.require_paid && !payment.is_some_and(|it| it.is_paid_as(&args.expect)) {
        unmet.push(format!(
            "{file} is not paid in full, in USDC on a main network. To accept other money, name its test chain or \
             its contract with --expect"
        ));
    }
    unmet
}

fn list(results: &[(Report, Outline)]) -> Screen {
    let rows = results.iter().flat_map(|(report, outline)| report::brief(report, outline));
    let reports: Vec<&Report> = results.iter().map(|(report, _)| report).collect();
    let verified = reports.iter().filter(|report| report.verdict == Verdict::Verified).count();
    let mut screen = Screen::default();
    screen.table("", &rows.collect::<Vec<_>>()).line(PLAIN, "");
    screen.line(PLAIN, &format!("{verified} of {} verified.", count(reports.len(), "proof")));
    if reports.iter().any(|report| report.verdict == Verdict::Intact) {
        screen.line(DIM, "Intact means that nothing confirms who signed. Give the issuer's key with --key.");
    }
    screen.line(DIM, "Each was checked on its own. `capsule audit` also checks capsules against each other.");
    screen
}
