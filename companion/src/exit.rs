//! The exit codes that scripts rely on.

use capsule_verifier::{Decision, Verdict};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Success = 0,
    Error = 1,
    Failed = 2,
    /// Intact or incomplete; or a dry run that would allow.
    Unconfirmed = 3,
    /// Also a transaction that reverted, or a capsule that lacks what a `--require` flag asks.
    Denied = 4,
    /// It waits for a person, or for a block.
    Pending = 5,
    /// The go-ahead is not this call's: it was given before, or the gate will give it.
    Repeated = 6,
}

impl Exit {
    pub fn of_verdict(verdict: Verdict, any_signer: bool) -> Self {
        match verdict {
            Verdict::Failed => Self::Failed,
            Verdict::Unreadable => Self::Error,
            Verdict::Intact if any_signer => Self::Success,
            Verdict::Intact | Verdict::Incomplete => Self::Unconfirmed,
            Verdict::Verified => Self::Success,
        }
    }

    pub fn of_decision(decision: Decision) -> Self {
        match decision {
            Decision::Allow => Self::Success,
            Decision::Deny => Self::Denied,
            Decision::RequiresHuman => Self::Pending,
        }
    }
}
