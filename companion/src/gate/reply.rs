//! What the gate answers.

use axum::{
    Json,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use capsule_verifier::{Decision, issue::IssueError};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::{ledger::Stored, terminal};

#[derive(Serialize)]
pub struct Reply {
    #[serde(skip)]
    status: StatusCode,
    id: Option<String>,
    outcome: Option<Decision>,
    execution: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    /// Nothing may be signed now. Unless it has ended, the same payment may go on later.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    held: bool,
    /// The Idempotency-Key is that of another payment.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    key_is_taken: bool,
    capsule: Option<Box<RawValue>>,
}

impl Reply {
    pub fn about(stored: &Stored, status: StatusCode) -> Self {
        Self {
            status,
            id: Some(stored.id.clone()),
            outcome: Some(stored.outcome),
            execution: stored.execution.clone(),
            error: None,
            held: false,
            key_is_taken: false,
            capsule: None,
        }
    }

    pub fn error(status: StatusCode, why: impl Into<String>) -> Self {
        Self {
            status,
            id: None,
            outcome: None,
            execution: None,
            error: Some(why.into()),
            held: false,
            key_is_taken: false,
            capsule: None,
        }
    }

    pub fn refusal(why: impl Into<String>) -> Self {
        Self::error(StatusCode::UNPROCESSABLE_ENTITY, why)
    }

    pub fn because(self, why: impl Into<String>) -> Self {
        Self { error: Some(why.into()), ..self }
    }

    pub fn held(self) -> Self {
        Self { held: true, ..self }
    }

    pub fn of_other_payment(self) -> Self {
        Self { key_is_taken: true, ..self }
    }

    pub fn with_capsule(self, capsule: String) -> anyhow::Result<Self> {
        Ok(Self { capsule: Some(RawValue::from_string(capsule)?), ..self })
    }
}

/// An agent hears what is wrong with its own request. All else is the operator's to read.
impl From<anyhow::Error> for Reply {
    fn from(error: anyhow::Error) -> Self {
        match error.downcast_ref() {
            None | Some(IssueError::Ledger(_) | IssueError::ClockBehind { .. }) => {
                terminal::complain("error", &format!("{error:#}"));
                Self::error(StatusCode::SERVICE_UNAVAILABLE, "the gate cannot answer now. Its log says why")
            }
            Some(refusal) => Self::refusal(refusal.to_string()),
        }
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let header = match self.status {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
            StatusCode::TOO_MANY_REQUESTS => (header::RETRY_AFTER, "1"),
            _ => (header::CACHE_CONTROL, "no-store"),
        };
        (self.status, [header], Json(self)).into_response()
    }
}
