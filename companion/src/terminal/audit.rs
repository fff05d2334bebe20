//! An audit, for people.

use std::collections::BTreeMap;

use capsule_verifier::audit::{AuditReport, Finding, Total, Weight};

use super::{AMBER, Cell, DIM, PLAIN, RED, Screen, cell, cut, report::passed_over_rows, verdict_cell};

pub fn render(report: &AuditReport) -> Screen {
    let mut screen = Screen::default();
    screen.table(
        "",
        &[vec![verdict_cell(report.verdict, &report.headline), cell(PLAIN, report.counts.to_string())]],
    );
    screen.line(PLAIN, &report.reason);
    screen.line(PLAIN, &report.total.describe());

    let problems = report.proofs.iter().filter_map(|row| {
        Some(vec![
            verdict_cell(row.verdict, row.verdict.name()),
            cell(PLAIN, &row.file),
            cell(DIM, row.problem.as_ref()?),
        ])
    });
    let statements = report.statements.iter().map(|it| vec![cell(PLAIN, &it.sentence), cell(DIM, &it.file)]);
    screen
        .section("Statements", &cut(statements))
        .section("Findings", &cut(report.findings.iter().flat_map(finding_rows)))
        .section("Problems", &cut(problems))
        .section("Passed over", &passed_over_rows(&report.passed_over));
    for (by, totals) in report.tables() {
        screen.section(&format!("By {}", by.to_lowercase()), &total_rows(totals));
    }
    screen
}

fn finding_rows(finding: &Finding) -> [Vec<Cell>; 2] {
    let weight = if finding.weight == Weight::Error { cell(RED, "error") } else { cell(AMBER, "note") };
    [
        vec![weight, cell(PLAIN, finding.code), cell(PLAIN, &finding.detail)],
        vec![cell(PLAIN, ""), cell(PLAIN, ""), cell(DIM, finding.some_files())],
    ]
}

fn total_rows(totals: &BTreeMap<String, Total>) -> Vec<Vec<Cell>> {
    let header = ["", "allows", "denials", "allowed USD", "confirmed USD", "intact USD"]
        .map(|name| cell(DIM, name))
        .to_vec();
    let rows = totals.iter().map(|(name, total)| {
        let Total { allows, denials, allowed_usd, confirmed_usd, intact_usd, .. } = total;
        let values: [&dyn ToString; 6] = [name, allows, denials, allowed_usd, confirmed_usd, intact_usd];
        values.map(|value| cell(PLAIN, value.to_string())).to_vec()
    });
    if totals.is_empty() { vec![] } else { cut([header].into_iter().chain(rows)) }
}
