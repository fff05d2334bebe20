//! The replies about a set of proofs.

use capsule_verifier::{
    Verdict,
    audit::{StatementResult, Total},
    internals::{PassedOver, Series},
};
use serde::{Deserialize, Serialize};

pub const ROWS_A_PAGE: usize = 50;

/// The start of a list that may be very long. The exports hold all of it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Excerpt<T> {
    pub items: Vec<T>,
    pub left_out: usize,
}

impl<T> Excerpt<T> {
    const MOST_ITEMS: usize = 200;

    pub fn of(all: impl ExactSizeIterator<Item = T>) -> Self {
        Self {
            left_out: all.len().saturating_sub(Self::MOST_ITEMS),
            items: all.take(Self::MOST_ITEMS).collect(),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Overview {
    pub verdict: Verdict,
    pub headline: String,
    pub reason: String,
    pub counts: String,
    pub total: Total,
    pub statements: Excerpt<StatementResult>,
    pub findings: Excerpt<FindingRow>,
    /// Why proofs are not sound, the commonest first.
    pub causes: Excerpt<Cause>,
    pub passed_over: Excerpt<PassedOver>,
    pub series: Excerpt<Series>,
    /// By what, and each one's totals.
    pub tables: Vec<(String, Excerpt<(String, Total)>)>,
    /// For each row, the number of the file that holds its proof.
    pub sources: Vec<usize>,
    pub rests_on_root: bool,
    /// Whether the files come to one proof, which is better shown on its own.
    pub is_one_proof: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FindingRow {
    pub code: String,
    pub is_error: bool,
    pub detail: String,
    pub files: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Cause {
    pub verdict: Verdict,
    pub reason: String,
    pub proofs: usize,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Column {
    #[default]
    Verdict,
    File,
    Decision,
    Amount,
    Time,
    Agent,
    Payee,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Query {
    pub words: String,
    pub column: Column,
    pub is_descending: bool,
    pub page: usize,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Rows {
    pub page: Vec<Row>,
    pub matching: usize,
}

/// A proof as the table shows it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Row {
    pub index: usize,
    pub verdict: Verdict,
    pub file: String,
    pub findings: Vec<String>,
    pub has_error: bool,
    pub cells: Cells,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Cells {
    Payment {
        decision: String,
        amount: String,
        time: String,
        agent: String,
        payee: String,
    },
    /// Another format's name and claim, or why the file is unreadable.
    Other {
        format: String,
        text: String,
    },
}
