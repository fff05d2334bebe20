//! An audit as CSV, a row a proof.

use super::{Row, report::AuditFields};
use crate::text::visible;

type Column = (&'static str, fn(&Row) -> Option<String>);

const COLUMNS: [Column; 29] = [
    ("file", |row| Some(row.file.clone())),
    ("verdict", |row| Some(row.verdict.name().into())),
    ("decision", |row| Some(row.decision?.name().into())),
    ("time", |row| Some(row.time?.to_string())),
    ("agent", |row| row.agent.clone()),
    ("payee", |row| row.payee.clone()),
    ("amount_usd", |row| row.amount_usd.clone()),
    ("execution", |row| Some(row.execution?.name().into())),
    ("transfer", |row| row.transfer.clone()),
    ("signer_key", |row| Some(row.signer_key?.to_string())),
    ("signer_name", |row| row.signer_name.clone()),
    ("counted", |row| Some(row.counted.to_string())),
    ("findings", |row| Some(row.findings.join(" "))),
    ("problem", |row| row.problem.clone()),
    ("format", |row| row.format.clone()),
    ("sha256", |row| row.sha256.clone()),
    ("payment_id", |row| row.payment_id.clone()),
    ("task", |row| row.task.clone()),
    ("chain", |row| row.chain.clone()),
    ("asset", |row| row.asset.clone()),
    ("units_authorised", |row| row.units_authorised.clone()),
    ("units_paid", |row| row.units_paid.clone()),
    ("paid_usd", |row| Some(row.paid?.usd.to_string())),
    ("payer", |row| Some(row.payer?.to_string())),
    ("transaction", |row| row.transaction.clone()),
    ("approver", |row| row.approver.clone()),
    ("paid_in", |row| Some(row.paid?.money.name().into())),
    ("paid_time", |row| Some(row.paid_time?.to_string())),
    ("paid_counted", |row| Some(row.paid_counted.to_string())),
];

impl AuditFields {
    /// CSV in which no cell can run as a formula.
    pub fn to_csv(&self) -> String {
        let header = COLUMNS.map(|(name, _)| name.to_owned());
        let rows =
            self.proofs.iter().map(|row| COLUMNS.map(|(_, cell)| inert(&cell(row).unwrap_or_default())));
        let mut writer = csv::Writer::from_writer(Vec::new());
        // Writing rows of one length to a vector cannot fail.
        let _ = [header].into_iter().chain(rows).try_for_each(|row| writer.write_record(row));
        String::from_utf8(writer.into_inner().unwrap_or_default()).unwrap_or_default()
    }
}

/// Puts an apostrophe before whatever could start a formula, also where a spreadsheet that splits at
/// semicolons would start a cell.
fn inert(cell: &str) -> String {
    let mut safe = String::with_capacity(cell.len());
    let mut at_start = true;
    for character in visible(cell).chars() {
        if at_start && "=+-@＝＋－＠".contains(character) {
            safe.push('\'');
        }
        at_start = character == ';' || (at_start && (character.is_whitespace() || character == '"'));
        safe.push(character);
    }
    safe
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_cell_starts_a_formula() {
        for (cell, safe) in [
            ("=1+1", "'=1+1"),
            (" @SUM(A1)", " '@SUM(A1)"),
            ("a;-2", "a;'-2"),
            ("\t=1", r"\u0009=1"),
            ("buyer-01", "buyer-01"),
        ] {
            assert_eq!(super::inert(cell), safe);
        }
    }
}
