//! The site's list of proofs: `index.json` for the page, and plain pages for a browser without JavaScript.

use anyhow::Result;
use capsule_verifier::{
    audit::{AuditReport, Weight},
    internals::{Index, IndexRow, Json, STATEMENT_FORMAT},
};

use super::{
    folder::{Folder, PROOFS},
    pages,
};
use crate::{files, terminal};

pub const ROWS_A_PAGE: usize = 1000;
const MOST_FINDINGS: usize = 50;

/// What the last run wrote.
pub struct Remembered {
    pub address: Option<String>,
    pub statements: Vec<String>,
    /// The proofs whose summary and badge may speak of an error.
    pub flagged: Vec<String>,
}

pub fn remembered(folder: &Folder) -> Remembered {
    let text = files::read_text(&folder.path(PROOFS).join("index.json")).unwrap_or_default();
    let index = Json::parse(&text).unwrap_or_default();
    let statements = index.at("/statements").items().iter().filter_map(|it| it.at("/file").as_str());
    let statements: Vec<String> = statements.map(Into::into).collect();
    let rows = index.at("/proofs").items().iter().filter(|it| *it.at("/has_error") == Json::Bool(true));
    let mut flagged: Vec<String> = rows.filter_map(|it| it.at("/id").as_str()).map(Into::into).collect();
    if !index.at("/errors").items().is_empty() {
        flagged.extend(statements.clone());
    }
    Remembered { address: index.at("/address").as_str().map(Into::into), statements, flagged }
}

pub fn write(
    folder: &Folder,
    audit: &AuditReport,
    issuer: Option<&str>,
    address: Option<&str>,
) -> Result<()> {
    let (statements, mut rows): (Vec<_>, Vec<_>) =
        audit.proofs.iter().partition(|row| row.format.as_deref() == Some(STATEMENT_FORMAT));
    for row in statements.iter().filter(|row| !row.verdict.is_sound()) {
        let id = &row.file;
        terminal::complain(
            "warning",
            &format!(
                "the statement {id} no longer counts, so `capsule audit` does not verify the site's folder. Take it down with --remove {id}"
            ),
        );
    }
    rows.sort_by_key(|row| std::cmp::Reverse(row.time));
    let errors = audit.findings.iter().filter(|finding| finding.weight == Weight::Error);
    let index = Index {
        format: Index::FORMAT.into(),
        issuer: issuer.map(Into::into),
        address: address.map(Into::into),
        total: Some(audit.total.clone()),
        errors: errors.take(MOST_FINDINGS).map(|it| format!("{} ({})", it.detail, it.code)).collect(),
        statements: audit.statements.clone(),
        proofs: rows.into_iter().map(IndexRow::from).collect(),
    };
    folder.write(&format!("{PROOFS}/summary.css"), include_bytes!("summary.css"))?;
    let count = index.proofs.len().div_ceil(ROWS_A_PAGE).max(1);
    // The last page first, so that no link leads to one that is not there yet.
    for number in (0..count).rev() {
        let rows = &index.proofs[number * ROWS_A_PAGE..index.proofs.len().min((number + 1) * ROWS_A_PAGE)];
        let page = pages::list(&index, rows, number, count);
        folder.write(&format!("{PROOFS}/{}", pages::list_name(number)), page.as_bytes())?;
    }
    let spare = (count..).map(|number| format!("{PROOFS}/{}", pages::list_name(number)));
    spare.take_while(|name| folder.path(name).exists()).try_for_each(|name| folder.remove(&name))?;
    folder.write(&format!("{PROOFS}/index.json"), &serde_json::to_vec(&index)?)
}
