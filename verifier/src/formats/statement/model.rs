//! What a statement says, as it is signed.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::{
    crypto::{Sha256, address::Address},
    formats::sbo3l::{
        execution::{Execution, Paid},
        structure::Capsule,
    },
    policy::{Decision, asset::MoneyKind},
    time::Time,
};

/// A stretch of time. Its start belongs to it, and its end does not.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Period {
    /// Its start.
    #[cfg_attr(test, ts(type = "string"))]
    pub from: Time,
    /// Its end.
    #[cfg_attr(test, ts(type = "string"))]
    pub to: Time,
}

impl Period {
    /// Whether this time is in it.
    pub fn holds(self, time: Time) -> bool {
        (self.from..self.to).contains(&time)
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Statement {
    pub ledger: String,
    pub period: Period,
    /// Whether the period that was asked for had not ended, so that this one ends when it was made.
    pub is_cut_short: bool,
    pub issued_at: Time,
    /// Of a list for one counterparty, which has no `before`, `after` or events.
    pub payee: Option<Address>,
    /// The ledger's event just before the period, unless the ledger starts in it.
    pub before: Option<Mark>,
    pub after: Option<Mark>,
    pub totals: Sums,
    pub pending: Vec<Waiting>,
    pub capsules: Vec<Listed>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Mark {
    pub place: u64,
    pub hash: Sha256,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Listed {
    pub id: String,
    pub receipt_hash: Sha256,
    pub last_event: Sha256,
}

/// A request that waited for a person when the statement was made.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Waiting {
    pub id: String,
    pub agent: String,
    pub amount_usd: String,
}

/// What was decided in a period, and what was confirmed as paid in it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[allow(missing_docs, reason = "they are as in an audit's totals")]
pub struct Sums {
    pub allows: u64,
    pub denials: u64,
    #[cfg_attr(test, ts(type = "string"))]
    pub allowed_usd: Decimal,
    #[cfg_attr(test, ts(type = "string"))]
    pub confirmed_usd: Decimal,
    #[cfg_attr(test, ts(type = "string"))]
    pub confirmed_test_usd: Decimal,
    #[cfg_attr(test, ts(type = "string"))]
    pub confirmed_priced_usd: Decimal,
}

/// What one capsule adds to a statement's totals, and when.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Amounts {
    pub decision: Decision,
    /// The time of the decision's event, since that is what the chain puts in order.
    pub decided_at: Time,
    pub usd: Decimal,
    pub paid: Option<(Time, Paid)>,
}

impl Amounts {
    /// An amount that is too large for a decimal stands as the largest.
    pub fn of(capsule: &Capsule<'_>, decided_at: Time, latest: Option<&(Time, Execution)>) -> Self {
        let receipt = &capsule.outer.decision.receipt;
        let worth = |execution| Paid::of(execution, &capsule.request, capsule.policy.as_ref());
        Self {
            decision: receipt.decision,
            decided_at,
            usd: capsule.request.usd().unwrap_or(Decimal::MAX),
            paid: latest.and_then(|(time, execution)| Some((*time, worth(execution)?))),
        }
    }
}

impl Sums {
    pub(crate) fn add(&mut self, amounts: &Amounts, period: Period) {
        match amounts.decision {
            _ if !period.holds(amounts.decided_at) => {}
            Decision::Allow => {
                self.allows += 1;
                self.allowed_usd = self.allowed_usd.saturating_add(amounts.usd);
            }
            Decision::Deny | Decision::RequiresHuman => self.denials += 1,
        }
        if let Some((_, paid)) = amounts.paid.filter(|(time, _)| period.holds(*time)) {
            let sum = match paid.money {
                MoneyKind::Real => &mut self.confirmed_usd,
                MoneyKind::TestNetwork => &mut self.confirmed_test_usd,
                MoneyKind::PolicyPriced => &mut self.confirmed_priced_usd,
            };
            *sum = sum.saturating_add(paid.usd);
        }
    }

    /// For people: "3 allowed for 1.50 USD, 1 denied, and 1.25 USD confirmed as paid".
    pub fn describe(&self) -> String {
        let Self { allows, denials, allowed_usd, confirmed_usd, .. } = self;
        let mut text = format!(
            "{allows} allowed for {allowed_usd} USD, {denials} denied, and {confirmed_usd} USD confirmed as paid"
        );
        let others = [
            (self.confirmed_test_usd, "in test money"),
            (self.confirmed_priced_usd, "at the issuer's prices"),
        ];
        for (usd, kind) in others.into_iter().filter(|(usd, _)| !usd.is_zero()) {
            text += &format!(", with {usd} USD more {kind}");
        }
        text
    }
}

impl Statement {
    /// For people: "January 2027", or both ends.
    pub fn period_name(&self) -> String {
        let Period { from, to } = self.period;
        match from.name_of_month_until(to) {
            _ if self.is_cut_short => format!("the time since {}, as of {}", from.readable(), to.readable()),
            Some(month) => month,
            None => format!("the time from {} until {}", from.readable(), to.readable()),
        }
    }
}
