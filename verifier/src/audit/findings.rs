//! What only several capsules together show.

use serde::{Deserialize, Serialize};

const MOST_FILES_NAMED: usize = 6;

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Weight {
    /// The set cannot be honest.
    Error,
    /// Worth knowing.
    Note,
}

/// Something that only several capsules together show.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Finding {
    /// A stable name, such as `set.fork`.
    pub code: &'static str,
    /// How much it matters.
    pub weight: Weight,
    /// What it means.
    pub detail: String,
    /// The files involved.
    pub files: Vec<String>,
    /// Their places among the report's `proofs`.
    #[serde(skip)]
    pub rows: Vec<usize>,
}

impl Finding {
    /// The first few files, and how many more there are.
    pub fn some_files(&self) -> String {
        let named = self.files[..self.files.len().min(MOST_FILES_NAMED)].join(", ");
        match self.files.len().saturating_sub(MOST_FILES_NAMED) {
            0 => named,
            others => format!("{named} and {others} more"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Problem {
    Duplicate,
    Gap,
    NonceReplay,
    Fork,
    BudgetExceeded,
    BudgetExceededWithApproval,
    ClockReversed,
    ClockCorrected,
    TransferReused,
    Overpaid,
    Missing,
    WrongTotals,
    ClosedPeriod,
    /// Nothing is wrong, but the statements cannot show the set to be complete.
    Unproved,
    HeadNotFound,
}

impl Problem {
    pub fn code_and_weight(self) -> (&'static str, Weight) {
        match self {
            Self::Duplicate => ("set.duplicate", Weight::Note),
            Self::Gap => ("set.gap", Weight::Note),
            Self::NonceReplay => ("set.nonce_replay", Weight::Error),
            Self::Fork => ("set.fork", Weight::Error),
            Self::BudgetExceeded => ("set.budget_exceeded", Weight::Error),
            Self::BudgetExceededWithApproval => ("set.budget_exceeded", Weight::Note),
            Self::ClockReversed => ("set.clock_reversed", Weight::Error),
            Self::ClockCorrected => ("set.clock_reversed", Weight::Note),
            Self::TransferReused => ("set.transfer_reused", Weight::Error),
            Self::Overpaid => ("set.overpaid", Weight::Error),
            Self::Missing => ("set.missing", Weight::Error),
            Self::WrongTotals => ("set.wrong_totals", Weight::Error),
            Self::ClosedPeriod => ("set.closed_period", Weight::Error),
            Self::Unproved => ("set.gap", Weight::Note),
            Self::HeadNotFound => ("set.head_not_found", Weight::Note),
        }
    }
}

/// The problems that were found, each in words and with its rows.
#[derive(Default)]
pub(super) struct Problems(pub Vec<(Problem, String, Vec<usize>)>);

impl Problems {
    pub fn add(&mut self, problem: Problem, detail: String, mut rows: Vec<usize>) {
        rows.sort_unstable();
        rows.dedup();
        self.0.push((problem, detail, rows));
    }

    pub fn has(&self, wanted: Problem) -> bool {
        self.0.iter().any(|(problem, ..)| *problem == wanted)
    }
}
