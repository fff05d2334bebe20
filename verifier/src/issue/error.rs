//! Why nothing was signed.

use crate::{
    Time, Unreadable,
    check::Fault,
    json::{JsonError, ShapeError},
    policy::engine::Flaw,
};

/// Why a request, a policy or a step is refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum IssueError {
    #[error("the text is not valid JSON: {0}")]
    NotJson(JsonError),
    #[error(transparent)]
    Unreadable(#[from] Unreadable),
    /// A request or policy is invalid at this JSON pointer.
    #[error("at {}: {problem}", if path.is_empty() { "the top" } else { path })]
    Invalid { path: String, problem: String },
    #[error("the request or its challenge expired at {0}. Send a new one")]
    Expired(Time),
    #[error("the amount is too large to add to the budgets")]
    AmountTooLarge,
    #[error(
        "the request has a credential in a URL, which any capsule of it would show. Let it expire, and send it again"
    )]
    HoldsCredential,
    #[error(
        "this is not an x402 challenge of version 1 or 2. Give its JSON, or the value of the PAYMENT-REQUIRED header"
    )]
    NotAChallenge,
    /// With what it offers.
    #[error(
        "the seller takes no exact EIP-3009 payment in an asset that is built in or listed in the policy. It offers: {0}"
    )]
    NothingPayable(String),
    /// On this chain.
    #[error("the policy lists payers, but none on {0}")]
    NoPayer(String),
    /// A plain approval of a payment that exceeds this cap.
    #[error("the payment exceeds the {0}, and a plain approval does not accept that")]
    OverBudget(String),
    #[error("the clock reads {clock}, over two minutes before the ledger's latest event at {latest}")]
    ClockBehind { clock: Time, latest: Time },
    /// Earlier spending could not be looked up.
    #[error("the ledger cannot be read: {0}")]
    Ledger(String),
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
    fn from(fault: Fault) -> Self {
        Self::Unsound(format!(
            "{} At {}: expected {}, found {}",
            fault.detail, fault.path, fault.expected, fault.found
        ))
    }
}

impl From<std::convert::Infallible> for IssueError {
    fn from(never: std::convert::Infallible) -> Self {
        match never {}
    }
}

/// Not derived, since that would make it a source too, and it would be printed twice.
impl From<JsonError> for IssueError {
    fn from(error: JsonError) -> Self {
        Self::NotJson(error)
    }
}
