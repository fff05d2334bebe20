//! The five verdicts, and which one a list of checks comes to.

use serde::Serialize;

use crate::{Check, Status, trust::SIGNER};

/// What the checks say about a proof. A genuine refusal is `Verified` too.
///
/// The order is that of urgency: with several proofs, the least verdict decides the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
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
            Status::Skipped if check.id == SIGNER.id => Self::Intact,
            Status::Skipped => Self::Incomplete,
        };
        // A format that forgot the signer check must not come out green.
        let ceiling =
            if checks.iter().any(|check| check.id == SIGNER.id) { Self::Verified } else { Self::Incomplete };
        checks.iter().map(of_one).fold(ceiling, Ord::min)
    }

    /// Why the checks come to this, and what to do next.
    pub(crate) fn reason(self, checks: &[Check]) -> String {
        let details =
            |status| checks.iter().filter(move |check| check.status == status).map(|check| &*check.detail);
        // The capsule format has six checks; the replay is told apart from them.
        let is_replay = |check: &&Check| check.id == crate::capsule::POLICY_REPLAY.id;
        let counted = checks.iter().filter(|check| check.id != SIGNER.id && !is_replay(check)).count();
        let replayed =
            checks.iter().find(is_replay).map_or("", |_| ", and the policy gives the same decision");
        let passed = format!("{counted} of {counted} checks passed{replayed}.");
        match self {
            Self::Verified => passed,
            Self::Intact => format!("{passed} {}", details(Status::Skipped).next().unwrap_or_default()),
            Self::Incomplete => {
                let mut asks: Vec<&str> = details(Status::Skipped).collect();
                asks.dedup();
                if asks.iter().any(|detail| detail.contains("Ask ")) {
                    asks.retain(|detail| detail.contains("Ask "));
                }
                format!("Nothing failed, but not everything could be checked. {}", asks.join(" "))
            }
            Self::Failed | Self::Unreadable => details(Status::Failed).next().unwrap_or_default().into(),
        }
    }
}
