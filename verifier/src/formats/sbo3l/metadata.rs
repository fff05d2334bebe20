//! The members of an event's `metadata` that our issuer writes and the verifier reads.

use rust_decimal::Decimal;

use super::bundle::Event;
use crate::{
    Time,
    crypto::address::Address,
    json::Json,
    policy::{Rules, budget::Cap},
};

pub(crate) const LEDGER: &str = "ledger";
pub(crate) const LEDGER_INDEX: &str = "ledger_index";
pub(crate) const LEDGER_PREV: &str = "ledger_prev";
/// Every event after a correction of the clock repeats its time, so that a set need not hold the event itself.
pub(crate) const CLOCK_CORRECTED_AT: &str = "clock_corrected_at";
pub(crate) const RULES: &str = "rules";
pub(crate) const OUR_RULES: u64 = 2;
pub(crate) const SOFT_CAPS: &str = "soft_caps_exceeded";

impl Event<'_> {
    fn text(&self, name: &str) -> Option<&str> {
        self.metadata.get(name)?.as_str()
    }

    pub fn ledger(&self) -> Option<&str> {
        self.text(LEDGER)
    }

    /// Its place in the issuer's ledger, if it says.
    pub fn ledger_index(&self) -> Option<u64> {
        self.metadata.get(LEDGER_INDEX)?.as_u64()
    }

    pub fn ledger_prev(&self) -> Option<&str> {
        self.text(LEDGER_PREV)
    }

    pub fn clock_corrected_at(&self) -> Option<Time> {
        Time::parse(self.text(CLOCK_CORRECTED_AT)?)
    }

    pub fn rules_version(&self) -> Option<u64> {
        self.metadata.get(RULES)?.as_u64()
    }

    pub fn rules(&self) -> Rules {
        if self.rules_version() == Some(OUR_RULES) { Rules::Ours } else { Rules::Reference }
    }

    pub fn has_terms(&self) -> bool {
        self.metadata.get("units").is_some()
    }

    pub fn payer(&self) -> Option<Address> {
        self.text("payer")?.parse().ok()
    }

    pub fn soft_caps_exceeded(&self) -> Option<&str> {
        self.text(SOFT_CAPS)
    }
}

/// A cap is named by its budget's place in the policy, which the event's `policy_hash` fixes.
fn over_budget_member(cap: &Cap, what: &str) -> String {
    format!("over_budget_{}_{what}", cap.budget)
}

/// The members by which an approval accepts that spending under `cap` reaches `total`.
#[cfg(feature = "issue")]
pub(crate) fn acceptance(cap: &Cap, total: Decimal) -> [crate::json::Member<'static>; 2] {
    [("cap_usd", cap.usd), ("total_usd", total)]
        .map(|(what, usd)| (over_budget_member(cap, what).into(), usd.to_string().into()))
}

/// The total under this cap that the person accepted, if the policy lets a person do so.
pub(crate) fn accepted_total(approval: &Event<'_>, cap: &Cap) -> Option<Decimal> {
    let usd =
        |what| approval.metadata.get(&over_budget_member(cap, what)).and_then(Json::as_str)?.parse().ok();
    usd("total_usd").filter(|_| cap.asks_person && usd("cap_usd") == Some(cap.usd))
}
