//! The site's list of proofs: `index.json` for the page, and plain pages for a browser without JavaScript.

use anyhow::Result;
use capsule_verifier::{
    audit::{AuditReport, Weight},
    internals::{Index, IndexRow, Json},
};

use super::{
    folder::{Folder, PROOFS},
    pages,
};
use crate::files;

pub const ROWS_A_PAGE: usize = 1000;
const MOST_FINDINGS: usize = 50;

/// The site's web address and the ids of its statements, as the last run wrote them.
pub fn remembered(folder: &Folder) -> (Option<String>, Vec<String>) {
    let text = files::read_text(&folder.path(PROOFS).join("index.json")).unwrap_or_default();
    let index = Json::parse(&text).unwrap_or_default();
    let statements = index.at("/statements").items().iter().filter_map(|it| it.at("/file").as_str());
    (index.at("/address").as_str().map(Into::into), statements.map(Into::into).collect())
}

pub fn write(
    folder: &Folder,
    audit: &AuditReport,
    issuer: Option<&str>,
    address: Option<&str>,
) -> Result<()> {
    let is_statement = |id: &str| audit.statements.iter().any(|statement| statement.file == id);
    let mut rows: Vec<_> = audit.proofs.iter().filter(|row| !is_statement(&row.file)).collect();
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
