//! One check's result.

mod fault;

use serde::Serialize;

pub(crate) use fault::{
    Evidence, Fault, Rule, is_placeholder, require_exact_integers, require_unique_members,
};

use crate::{json::Json, text::clip};

/// Longer values from a file are cut, so that a report stays small whatever the file holds.
const LONGEST_VALUE: usize = 400;

/// How a check ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It ran, and found nothing wrong.
    Passed,
    /// It ran, and found a fault.
    Failed,
    /// It lacked its input.
    Skipped,
}

/// The result of one check.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// A stable name, such as `receipt_signature`.
    pub id: &'static str,
    /// The name for people.
    pub title: &'static str,
    /// How it ended.
    pub status: Status,
    /// Of a failure: a stable code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<&'static str>,
    /// Of a failure: the JSON pointer of the value at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Of a failure: what belongs there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    /// Of a failure: what is there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub found: Option<String>,
    /// What the result means, and what to do about it.
    pub detail: String,
    /// What was computed and compared.
    pub compared: Vec<Fact>,
}

/// A labelled value.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Fact {
    /// What the value is.
    pub label: &'static str,
    /// The value.
    pub value: String,
}

impl Fact {
    pub(crate) fn new(label: &'static str, value: &str) -> Self {
        Self { label, value: clip(value, LONGEST_VALUE) }
    }

    /// The facts that `json` has, from a table of labels and pointers.
    pub(crate) fn pick(json: &Json<'_>, table: &[(&'static str, &str)]) -> Vec<Self> {
        let present =
            table.iter().map(|(label, pointer)| (label, json.at(pointer))).filter(|(_, v)| !v.is_null());
        present.map(|(label, value)| Self::new(label, &value.describe())).collect()
    }
}

impl Check {
    pub(crate) fn with(mut self, label: &'static str, value: &str) -> Self {
        self.compared.push(Fact::new(label, value));
        self
    }

    pub(crate) fn is_passed(&self) -> bool {
        self.status == Status::Passed
    }
}

/// A check's two names.
#[derive(Clone, Copy)]
pub(crate) struct Kind {
    pub id: &'static str,
    pub title: &'static str,
}

impl Kind {
    fn ended(self, status: Status, detail: &str) -> Check {
        let (Self { id, title }, detail) = (self, clip(detail, 2 * LONGEST_VALUE));
        Check {
            id,
            title,
            status,
            code: None,
            path: None,
            expected: None,
            found: None,
            detail,
            compared: vec![],
        }
    }

    pub fn passed(self, detail: &str) -> Check {
        self.ended(Status::Passed, detail)
    }

    pub fn skipped(self, detail: &str) -> Check {
        self.ended(Status::Skipped, detail)
    }

    pub fn failed(self, Fault(fault): Fault) -> Check {
        Check {
            code: Some(fault.code),
            path: Some(clip(&fault.path, LONGEST_VALUE)),
            expected: Some(clip(&fault.expected, LONGEST_VALUE)),
            found: Some(clip(&fault.found, LONGEST_VALUE)),
            ..self.ended(Status::Failed, &fault.detail)
        }
    }

    pub fn judged(self, result: Result<(), Fault>, when_passed: &str) -> Check {
        result.map_or_else(|fault| self.failed(fault), |()| self.passed(when_passed))
    }
}
