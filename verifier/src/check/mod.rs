//! One check's result, and the verdict that several come to.

mod fault;
mod verdict;

pub use fault::Fault;
#[cfg(test)]
pub(crate) use fault::FaultFields;
pub(crate) use fault::{Requirement, is_placeholder, require_exact_integers, require_unique_members};
use serde::Serialize;
pub use verdict::Verdict;

use crate::text::clip;

/// Longer values from a file are cut, so that a report stays small whatever the file holds.
const LONGEST_VALUE: usize = 400;

pub(crate) const STRUCTURAL: CheckName = CheckName::new("structural", "Structure");
pub(crate) const SIGNER: CheckName = CheckName { id: "signer", title: "Signer", concern: Concern::Signer };

/// How a check ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It ran, and found nothing wrong.
    Passed,
    /// It ran, and found a fault.
    Failed,
    /// It lacked its input.
    Skipped,
}

/// What a check is about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Concern {
    /// What the format itself asks.
    Format,
    /// Whether the policy gives the decision.
    Policy,
    /// Who signed.
    Signer,
}

#[derive(Clone, Debug, PartialEq)]
enum Ending {
    Passed,
    Failed(Fault),
    /// The user can get what is missing.
    Lacking,
    /// It waits on another check.
    Skipped,
}

/// The result of one check.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Check {
    /// A stable name, such as `receipt_signature`.
    pub id: &'static str,
    /// The name for people.
    pub title: &'static str,
    /// How it ended.
    pub status: Status,
    #[serde(flatten, serialize_with = "serialize_fault")]
    #[cfg_attr(test, ts(skip))]
    ending: Ending,
    /// What the result means, and what to do about it.
    pub detail: String,
    /// What was computed and compared.
    pub compared: Vec<Fact>,
    #[serde(skip)]
    pub(crate) concern: Concern,
}

fn serialize_fault<S: serde::Serializer>(ending: &Ending, serializer: S) -> Result<S::Ok, S::Error> {
    match ending {
        Ending::Failed(fault) => fault.serialize(serializer),
        _ => serializer.serialize_none(),
    }
}

/// A labelled value.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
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

    /// The facts that have a value.
    pub(crate) fn present<T: AsRef<str>>(
        rows: impl IntoIterator<Item = (&'static str, Option<T>)>,
    ) -> Vec<Self> {
        rows.into_iter().filter_map(|(label, value)| Some(Self::new(label, value?.as_ref()))).collect()
    }
}

impl Check {
    /// Of a failure: what is wrong, and where.
    pub fn fault(&self) -> Option<&Fault> {
        if let Ending::Failed(fault) = &self.ending { Some(fault) } else { None }
    }

    pub(crate) fn with(mut self, label: &'static str, value: &str) -> Self {
        self.compared.push(Fact::new(label, value));
        self
    }

    pub(crate) fn is_failed(&self) -> bool {
        self.status == Status::Failed
    }

    /// Whether it failed on a hash, which cannot tell which value under it was changed.
    pub(crate) fn is_failed_as_a_block(&self) -> bool {
        self.fault().is_some_and(|fault| fault.is_of_block)
    }

    pub(crate) fn is_passed(&self) -> bool {
        self.status == Status::Passed
    }

    /// Whether it was skipped for want of something that the user can get.
    pub(crate) fn is_lacking(&self) -> bool {
        self.ending == Ending::Lacking
    }
}

/// A check's two names, and what it is about.
#[derive(Clone, Copy)]
pub(crate) struct CheckName {
    pub id: &'static str,
    pub title: &'static str,
    pub concern: Concern,
}

impl CheckName {
    pub const fn new(id: &'static str, title: &'static str) -> Self {
        Self { id, title, concern: Concern::Format }
    }

    fn ended(self, ending: Ending, detail: &str) -> Check {
        let status = match ending {
            Ending::Passed => Status::Passed,
            Ending::Failed(_) => Status::Failed,
            Ending::Lacking | Ending::Skipped => Status::Skipped,
        };
        let Self { id, title, concern } = self;
        Check {
            id,
            title,
            status,
            ending,
            detail: clip(detail, 2 * LONGEST_VALUE),
            compared: vec![],
            concern,
        }
    }

    pub fn passed(self, detail: &str) -> Check {
        self.ended(Ending::Passed, detail)
    }

    /// `remedy` says what is missing, and how to get it.
    pub fn lacking(self, remedy: &str) -> Check {
        self.ended(Ending::Lacking, remedy)
    }

    pub fn skipped(self, detail: &str) -> Check {
        self.ended(Ending::Skipped, detail)
    }

    pub fn failed(self, fault: Fault) -> Check {
        let detail = fault.detail.clone();
        self.ended(Ending::Failed(fault.clipped(LONGEST_VALUE)), &detail)
    }

    pub fn judged(self, result: Result<(), Fault>, when_passed: &str) -> Check {
        result.map_or_else(|fault| self.failed(fault), |()| self.passed(when_passed))
    }
}
