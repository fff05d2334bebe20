//! A report's outline, for a terminal.

use capsule_verifier::{
    Report, Verdict,
    internals::{Outline, OutlineRow, PassedOver, Section, SectionKind, Tone},
};

use super::{AMBER, BOLD, Cell, DIM, GREEN, PLAIN, RED, Screen, cell, cut, verdict_cell};

const MOST_UNSIGNED: usize = 24;

fn toned(tone: Tone, text: &str) -> Cell {
    let style = match tone {
        Tone::Plain => BOLD,
        Tone::Good => GREEN,
        Tone::Caution => AMBER,
        Tone::Bad => RED,
    };
    cell(style, text)
}

/// One proof among several: a line, and another where it needs explaining.
pub fn brief(report: &Report, outline: &Outline) -> Vec<Vec<Cell>> {
    let labels: Vec<&str> = outline.labels.iter().map(|(_, words)| &**words).collect();
    let line = vec![
        verdict_cell(outline.verdict, outline.verdict.name()),
        cell(BOLD, labels.join(". ")),
        cell(DIM, &outline.file),
    ];
    let why = (!outline.verdict.is_sound()).then(|| vec![cell(PLAIN, ""), cell(PLAIN, &report.reason)]);
    [line].into_iter().chain(why).collect()
}

pub fn full(report: &Report, outline: &Outline) -> Screen {
    let mut headline = vec![verdict_cell(outline.verdict, outline.verdict.title())];
    headline.extend(outline.labels.iter().map(|(tone, words)| toned(*tone, words)));
    headline.push(cell(DIM, &outline.file));
    let mut screen = Screen::default();
    screen.table("", &[headline]);
    for line in &outline.lines {
        screen.line(PLAIN, line);
    }
    if matches!(outline.verdict, Verdict::Intact | Verdict::Incomplete)
        || report.code == Some("file.supporting")
    {
        screen.line(
            DIM,
            "Give a key with --key or --key-file, another file with --with, and an ACL root with --root.",
        );
    }
    for section in &outline.sections {
        let lead = (!section.lead.is_empty()).then(|| vec![cell(DIM, &section.lead)]);
        screen.section(
            &section.heading,
            &lead.into_iter().chain(rows(section, &report.reason)).collect::<Vec<_>>(),
        );
    }
    screen
}

fn rows(section: &Section, reason: &str) -> Vec<Vec<Cell>> {
    let rows = section.rows.iter();
    match section.kind {
        SectionKind::Checks | SectionKind::FurtherChecks => {
            rows.flat_map(|row| check_rows(row, reason)).collect()
        }
        SectionKind::Constraints => {
            let line = |row: &OutlineRow| {
                vec![toned(row.tone, &row.status), cell(PLAIN, &row.label), cell(PLAIN, &row.text)]
            };
            rows.flat_map(|row| [line(row)].into_iter().chain(fault_rows(row))).collect()
        }
        SectionKind::Edits => rows
            .flat_map(|row| [vec![toned(row.tone, &row.label)]].into_iter().chain(fault_rows(row)))
            .collect(),
        SectionKind::Facts => rows.map(|row| vec![cell(DIM, &row.label), cell(PLAIN, &row.text)]).collect(),
        SectionKind::Steps => rows.flat_map(step_rows).collect(),
        SectionKind::Unsigned => unsigned_rows(&section.rows),
        SectionKind::Notes => rows.map(|row| vec![cell(PLAIN, &row.text)]).collect(),
    }
}

fn check_rows(row: &OutlineRow, reason: &str) -> Vec<Vec<Cell>> {
    let is_news = row.tone != Tone::Good && !reason.contains(&row.text);
    let status = if row.tone == Tone::Bad { row.status.to_uppercase() } else { row.status.clone() };
    let line = vec![
        toned(row.tone, &status),
        cell(PLAIN, &row.label),
        cell(PLAIN, if is_news { &*row.text } else { "" }),
    ];
    [line].into_iter().chain(fault_rows(row)).collect()
}

fn fault_rows(row: &OutlineRow) -> impl Iterator<Item = Vec<Cell>> {
    row.fault.iter().map(|(label, value)| vec![cell(PLAIN, ""), cell(DIM, label), cell(PLAIN, value)])
}

pub fn step_rows(step: &OutlineRow) -> Vec<Vec<Cell>> {
    let detail =
        if step.status.is_empty() { step.text.clone() } else { format!("{} ({})", step.text, step.status) };
    let time = step.time.map_or_default(|time| time.readable());
    let link = step.link.iter().map(|link| vec![cell(PLAIN, ""), cell(PLAIN, ""), cell(DIM, link)]);
    [vec![cell(PLAIN, &step.label), cell(DIM, time), cell(PLAIN, detail)]].into_iter().chain(link).collect()
}

/// Several pointers a line.
fn unsigned_rows(rows: &[OutlineRow]) -> Vec<Vec<Cell>> {
    let mut lines: Vec<String> = vec![];
    for OutlineRow { label, .. } in rows.iter().take(MOST_UNSIGNED) {
        match lines.last_mut().filter(|line| line.len() + label.len() < 96) {
            Some(line) => *line += &format!("  {label}"),
            None => lines.push(label.clone()),
        }
    }
    if rows.len() > MOST_UNSIGNED {
        lines.push("and more: see --json".into());
    }
    lines.into_iter().map(|line| vec![cell(DIM, line)]).collect()
}

pub fn passed_over_rows(files: &[PassedOver]) -> Vec<Vec<Cell>> {
    cut(files.iter().map(|it| vec![cell(PLAIN, &it.file), cell(DIM, &it.what)]))
}
