//! A report, for people.

use capsule_verifier::{Check, Report, Status, Step, Verdict};

use super::{AMBER, BOLD, Cell, DIM, GREEN, PLAIN, RED, Screen, cell, verdict_cell};

const MOST_UNSIGNED: usize = 24;

fn headline(report: &Report, words: &str) -> Vec<Cell> {
    vec![
        verdict_cell(report.verdict, words),
        cell(BOLD, report.decision_label().unwrap_or_default()),
        cell(DIM, &report.file),
    ]
}

/// One proof among several: a line, and another where it needs explaining.
pub fn brief(report: &Report) -> (Vec<Cell>, Option<String>) {
    (
        headline(report, report.verdict.name()),
        Some(report.reason.clone()).filter(|_| !report.verdict.is_sound()),
    )
}

pub fn full(report: &Report) -> Screen {
    let mut screen = Screen::default();
    let mut headline = headline(report, report.verdict.title());
    headline.retain(|(_, text)| !text.is_empty());
    screen.table("", &[headline]);
    let sentence = report.summary.as_ref().map(|summary| &summary.sentence);
    let lines = if report.verdict.is_sound() {
        [sentence, Some(&report.reason)]
    } else {
        [Some(&report.reason), sentence]
    };
    for line in lines.into_iter().flatten() {
        screen.line(PLAIN, line);
    }
    if matches!(report.verdict, Verdict::Intact | Verdict::Incomplete)
        || report.code == Some("file.supporting")
    {
        screen.line(
            DIM,
            "Give a key with --key or --key-file, another file with --with, and an ACL root with --root.",
        );
    }
    let facts = report
        .summary
        .iter()
        .flat_map(|summary| &summary.facts)
        .map(|fact| vec![cell(DIM, fact.label), cell(PLAIN, &fact.value)]);
    let signers = report
        .signers
        .iter()
        .take(8)
        .map(|it| vec![cell(DIM, "Key"), cell(PLAIN, format!("{} ({})", it.key, it.role))]);
    let steps =
        report.payment().into_iter().flat_map(|payment| &payment.steps).filter(|_| report.verdict.is_sound());
    screen
        .section(
            "Checks",
            &report.checks.iter().flat_map(|check| check_rows(check, report)).collect::<Vec<_>>(),
        )
        .section(
            if report.verdict.is_sound() { "Facts" } else { "Claims" },
            &facts.chain(signers).collect::<Vec<_>>(),
        )
        .section("Steps", &steps.flat_map(step_rows).collect::<Vec<_>>())
        .section("Not signed, so anyone could have changed these", &unsigned_rows(report))
        .section("Notes", &report.notes.iter().map(|note| vec![cell(PLAIN, note)]).collect::<Vec<_>>());
    screen
}

fn check_rows(check: &Check, report: &Report) -> Vec<Vec<Cell>> {
    let status = match check.status {
        Status::Passed => cell(GREEN, "passed"),
        Status::Failed => cell(RED, "FAILED"),
        Status::Skipped => cell(AMBER, "skipped"),
    };
    let is_news = check.status != Status::Passed && !report.reason.contains(&check.detail);
    let values = [
        ("code", check.code),
        ("at", check.path.as_deref()),
        ("expected", check.expected.as_deref()),
        ("found", check.found.as_deref()),
    ];
    let values = values
        .into_iter()
        .filter_map(|(label, value)| Some(vec![cell(PLAIN, ""), cell(DIM, label), cell(PLAIN, value?)]));
    [vec![status, cell(PLAIN, check.title), cell(PLAIN, if is_news { &*check.detail } else { "" })]]
        .into_iter()
        .chain(values)
        .collect()
}

pub fn step_rows(step: &Step) -> Vec<Vec<Cell>> {
    let detail = if step.signed { step.detail.clone() } else { format!("{} (not signed)", step.detail) };
    let time = step.time.map(|time| time.readable()).unwrap_or_default();
    let link = step.link.iter().map(|link| vec![cell(PLAIN, ""), cell(PLAIN, ""), cell(DIM, link)]);
    [vec![cell(PLAIN, step.title), cell(DIM, time), cell(PLAIN, detail)]].into_iter().chain(link).collect()
}

/// Several pointers a line.
fn unsigned_rows(report: &Report) -> Vec<Vec<Cell>> {
    let patterns = if report.verdict == Verdict::Failed { vec![] } else { report.unsigned_patterns() };
    let mut lines: Vec<String> = vec![];
    for (pattern, ..) in patterns.iter().take(MOST_UNSIGNED) {
        match lines.last_mut().filter(|line| line.len() + pattern.len() < 96) {
            Some(line) => *line += &format!("  {pattern}"),
            None => lines.push(pattern.clone()),
        }
    }
    if patterns.len() > MOST_UNSIGNED {
        lines.push(format!("and {} more: see --json", patterns.len() - MOST_UNSIGNED));
    }
    lines.into_iter().map(|line| vec![cell(DIM, line)]).collect()
}
