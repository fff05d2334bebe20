//! The dates between which an open mandate allows a payment.

use crate::{formats::placed::Placed, time::Time};

const MEMBERS: [&str; 3] = ["type", "not_before", "not_after"];

pub(super) struct Window {
    first: Option<Time>,
    last: Option<Time>,
}

/// A bare date is midnight, and a time with no offset is in UTC.
pub(super) fn instant(text: &str) -> Option<Time> {
    ["", "Z", "T00:00:00Z"].iter().find_map(|ending| Time::parse(&format!("{text}{ending}")))
}

impl Window {
    /// `None` for a limit of an unknown form. Both bounds are optional, so another member may be a misspelt one.
    pub fn read(constraint: &Placed<'_>) -> Option<Self> {
        let bound = |member| match constraint.child(member).model::<Option<&str>>().ok()? {
            Some(text) => instant(text).map(Some),
            None => Some(None),
        };
        let window = Self { first: bound("/not_before")?, last: bound("/not_after")? };
        let is_known = constraint.json.members().iter().all(|(name, _)| MEMBERS.contains(&&**name));
        (is_known || window.first.and(window.last).is_some()).then_some(window)
    }

    pub fn holds(&self, date: Time) -> bool {
        self.first.is_none_or(|first| first <= date) && !self.ends_before(date)
    }

    fn ends_before(&self, date: Time) -> bool {
        self.last.is_some_and(|last| last < date)
    }

    /// Why a payment that keeps these dates as written may have been made outside them. With no date it is made at once.
    pub fn doubt(&self, date: Option<Time>, signed_at: Time) -> Option<String> {
        let is_doubtful = match date {
            Some(date) => self.holds(date) && self.ends_before(signed_at),
            None => !self.holds(signed_at),
        };
        is_doubtful.then(|| {
            let allowed = self.describe();
            format!(
                "The mandate allows a payment {allowed}, but this one was signed on {}.",
                signed_at.readable()
            )
        })
    }

    pub fn describe(&self) -> String {
        let bounds = [("from", self.first), ("until", self.last)];
        let named =
            bounds.into_iter().filter_map(|(word, time)| Some(format!("{word} {}", time?.readable())));
        Some(named.collect::<Vec<_>>().join(" ")).filter(|text| !text.is_empty()).unwrap_or("any date".into())
    }
}
