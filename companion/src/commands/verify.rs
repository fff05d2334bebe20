//! `capsule verify`.

use anyhow::Result;
use capsule_verifier::{
    Decision, Payment, Report, Trust, Verdict, Verifier, internals::Outline, text::count,
};

use crate::{
    args::{Checking, Verify},
    exit::Exit,
    files,
    home::Home,
    proofs,
    terminal::{self, DIM, PLAIN, Screen, report},
};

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
    let verifier = verifier(&args.checking, home)?;
    let paths = proofs::list_files(&[args.checking.paths, args.path].concat())?;
    let reports: Vec<Report> = if args.json {
        let (reports, passed_over) = proofs::gather::<Report>(&paths, &verifier, drop)?;
        passed_over
            .iter()
            .for_each(|it| terminal::complain("passed over", &format!("{} is {}", it.file, it.what)));
        reports.iter().try_for_each(|report| terminal::print_raw(&(report.to_json() + "\n")))?;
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
    let is_allow = |payment: &Payment| payment.decision == Decision::Allow && payment.amount_usd.is_some();
    let requirements = [
        (args.require_allow, "a capsule that allows", &is_allow as &dyn Fn(&Payment) -> bool),
        (args.require_paid, "paid in full, in USDC on a main network", &Payment::is_paid_in_full),
    ];
    for (_, what, is_met) in
        requirements.into_iter().filter(|(is_required, ..)| *is_required && worst > Verdict::Unreadable)
    {
        if let Some(report) = reports.iter().find(|report| !report.payment().is_some_and(is_met)) {
            terminal::complain("not met", &format!("{} is not {what}", report.file));
            return Ok(Exit::Denied);
        }
    }
    Ok(Exit::of_verdict(worst, args.checking.any_signer))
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
    screen.line(DIM, "Each was checked on its own. `capsule audit` also checks them against each other.");
    screen
}
