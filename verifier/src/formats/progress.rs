//! A check that is made of many steps, and what can stop a format's checks altogether.

use crate::{
    check::{Check, CheckName, Fault},
    json::ShapeError,
    source::Unreadable,
};

/// It keeps the first fault and the first thing lacking. A fault outranks that.
#[derive(Default)]
pub(super) struct Progress {
    fault: Option<Fault>,
    lacking: Option<String>,
}

impl Progress {
    pub fn require(&mut self, result: Result<(), Fault>) {
        if let Err(fault) = result {
            self.fail(fault);
        }
    }

    pub fn fail(&mut self, fault: Fault) {
        self.fault.get_or_insert(fault);
    }

    pub fn lack(&mut self, remedy: &str) {
        self.lacking.get_or_insert_with(|| remedy.into());
    }

    pub fn finish(self, name: CheckName, when_passed: &str) -> Check {
        match (self.fault, self.lacking) {
            (Some(fault), _) => name.failed(fault),
            (None, Some(remedy)) => name.lacking(&remedy),
            (None, None) => name.passed(when_passed),
        }
    }
}

pub(super) enum Stop {
    Malformed(Fault),
    Unreadable(Unreadable),
}

impl Stop {
    /// As [`super::Format::verify`] gives it: the inner error is a fault in the structure.
    pub fn sort<T>(result: Result<T, Self>) -> Result<Result<T, Fault>, Unreadable> {
        match result {
            Ok(checked) => Ok(Ok(checked)),
            Err(Self::Malformed(fault)) => Ok(Err(fault)),
            Err(Self::Unreadable(why)) => Err(why),
        }
    }

    pub fn unless_at_most(number: usize, limit: usize, what: &'static str) -> Result<(), Self> {
        if number <= limit { Ok(()) } else { Err(Unreadable::TooMany(limit, what).into()) }
    }
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Malformed(fault)
    }
}

impl From<ShapeError> for Stop {
    fn from(error: ShapeError) -> Self {
        Self::Malformed(error.into())
    }
}

impl From<Unreadable> for Stop {
    fn from(why: Unreadable) -> Self {
        Self::Unreadable(why)
    }
}
