//! Why nothing was signed.

use crate::{
    Time, Unreadable,
    check::{Evidence, Fault},
    json::ShapeError,
    policy::engine::Flaw,
};

/// Why a request, a policy or a step is refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum IssueError {
    #[error(transparent)]
    Unreadable(#[from] Unreadable),
    /// A request or policy is invalid at this JSON pointer.
    #[error("at {}: {problem}", if path.is_empty() { "the top" } else { path })]
    Invalid { path: String, problem: String },
    #[error("the request expired at {0}. Send a new one, or leave out its expiry")]
    Expired(Time),
    #[error("the amount is too large to add to the budgets")]
    AmountTooLarge,
    #[error("a person must decide this request first")]
    NeedsAnswer,
    /// The result would not verify, or what is stored does not.
    #[error("{0}")]
    Unsound(String),
}

impl From<Flaw> for IssueError {
    fn from(Flaw { path, problem, .. }: Flaw) -> Self {
        Self::Invalid { path, problem }
    }
}

impl From<ShapeError> for IssueError {
    fn from(ShapeError(error): ShapeError) -> Self {
        let found = crate::text::clip(&error.found, 120);
        Self::Invalid { path: error.path, problem: format!("expected {}, found {found}", error.expected) }
    }
}

impl From<Fault> for IssueError {
    fn from(Fault(evidence): Fault) -> Self {
        let Evidence { path, expected, found, detail, .. } = *evidence;
        Self::Unsound(format!("{detail} At {path}: expected {expected}, found {found}"))
    }
}
