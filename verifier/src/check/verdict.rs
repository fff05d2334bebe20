//! The five verdicts, and which one a list of checks comes to.

use serde::{Deserialize, Serialize};

use super::{Check, Concern, Status};

/// What the checks say about a proof. A genuine refusal is `Verified` too.
///
/// The order is that of urgency: with several proofs, the least verdict decides the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// A check failed.
    Failed,
    /// The file is no proof, or is past a limit.
    Unreadable,
    /// Nothing failed, but a check lacked its input.
    Incomplete,
    /// Every check passed, but nothing confirms who signed.
    Intact,
    /// Every check passed, under keys that the user trusts.
    Verified,
}

impl Verdict {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Unreadable => "unreadable",
            Self::Incomplete => "incomplete",
            Self::Intact => "intact",
            Self::Verified => "verified",
        }
    }

    /// The words that a view leads with.
    pub fn title(self) -> &'static str {
        match self {
            Self::Failed => "Failed",
            Self::Unreadable => "Unreadable",
            Self::Incomplete => "Incomplete",
            Self::Intact => "Intact, signer unconfirmed",
            Self::Verified => "Verified",
        }
    }

    /// Whether every check on the proof's own content passed.
    pub fn is_sound(self) -> bool {
        self >= Self::Intact
    }

    pub(crate) fn of(checks: &[Check]) -> Self {
        let of_one = |check: &Check| match check.status {
            Status::Passed => Self::Verified,
            Status::Failed => Self::Failed,
            Status::Skipped if check.concern == Concern::Signer && !check.is_lacking() => Self::Intact,
            Status::Skipped => Self::Incomplete,
        };
        // A format that forgot the signer check must not come out green.
        let ceiling = if checks.iter().any(|check| check.concern == Concern::Signer) {
            Self::Verified
        } else {
            Self::Incomplete
        };
        checks.iter().map(of_one).fold(ceiling, Ord::min)
    }
}
