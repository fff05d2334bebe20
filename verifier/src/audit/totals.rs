//! What a set's distinct, sound capsules add up to.

use std::collections::{BTreeMap, BTreeSet};

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::{
    Row,
    findings::{Problem, Problems},
};
use crate::{
    check::Verdict,
    formats::sbo3l::execution::{Paid, Share},
    policy::{Decision, asset::MoneyKind},
    time::Time,
};

/// Sums over distinct, sound capsules.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Total {
    /// How many allow.
    pub allows: usize,
    /// How many deny.
    pub denials: usize,
    /// What verified capsules allow.
    #[cfg_attr(test, ts(type = "string"))]
    pub allowed_usd: Decimal,
    /// What verified capsules confirm as really paid, in USDC on a main network.
    #[cfg_attr(test, ts(type = "string"))]
    pub confirmed_usd: Decimal,
    /// What they confirm as paid on a test network, where money is worth nothing.
    #[cfg_attr(test, ts(type = "string"))]
    pub confirmed_test_usd: Decimal,
    /// What they confirm as paid in assets that only the issuer's policy prices.
    #[cfg_attr(test, ts(type = "string"))]
    pub confirmed_priced_usd: Decimal,
    /// What intact capsules allow. Nothing confirms who signed those.
    #[cfg_attr(test, ts(type = "string"))]
    pub intact_usd: Decimal,
}

impl Total {
    /// The totals in words.
    pub fn describe(&self) -> String {
        let mut text = format!(
            "Verified capsules allow {} USD, and {} USD is confirmed as paid.",
            self.allowed_usd, self.confirmed_usd
        );
        for (usd, remark) in [
            (self.confirmed_test_usd, "was paid on test networks, which is not real money"),
            (self.confirmed_priced_usd, "was paid in other assets, at the issuer's own prices"),
            (self.intact_usd, "was allowed by signers that are not confirmed"),
        ] {
            if !usd.is_zero() {
                text += &format!(" A further {usd} USD {remark}.");
            }
        }
        text
    }

    /// Whether a site's totals are these. Whom the visitor trusts may differ from the site's list, so beside a proof
    /// that is not verified, only what cannot depend on that is held against the site.
    pub(super) fn bears_out(&self, stated: &Self, rows: &[Row], problems: &mut Problems) -> bool {
        let worst = rows.iter().map(|row| row.verdict).min().unwrap_or(Verdict::Unreadable);
        let whoever_signed =
            |it: &Self| (it.allows, it.denials, it.allowed_usd.saturating_add(it.intact_usd));
        let is_wrong = match worst {
            Verdict::Verified if stated.intact_usd.is_zero() => self != stated,
            _ => worst.is_sound() && whoever_signed(self) != whoever_signed(stated),
        };
        if is_wrong {
            let detail = format!(
                "This site states other totals than its proofs add up to. It says: {} allowed, {} denied. {}",
                stated.allows,
                stated.denials,
                stated.describe()
            );
            problems.add(Problem::WrongTotals, detail, vec![]);
        }
        self == stated
    }

    /// A sum that is too large for a decimal stops at the largest.
    fn add(&mut self, row: &Row, paid: Option<Paid>) {
        match (row.decision, row.verdict) {
            _ if !row.counted => {}
            (Some(Decision::Allow), verdict) => {
                self.allows += 1;
                let allowed =
                    row.amount_usd.as_ref().and_then(|usd| usd.parse().ok()).unwrap_or(Decimal::MAX);
                let sum =
                    if verdict == Verdict::Verified { &mut self.allowed_usd } else { &mut self.intact_usd };
                *sum = sum.saturating_add(allowed);
            }
            _ => self.denials += 1,
        }
        if let Some(paid) = paid.filter(|_| row.paid_counted && row.verdict == Verdict::Verified) {
            let sum = match paid.money {
                MoneyKind::Real => &mut self.confirmed_usd,
                MoneyKind::TestNetwork => &mut self.confirmed_test_usd,
                MoneyKind::PolicyPriced => &mut self.confirmed_priced_usd,
            };
            *sum = sum.saturating_add(paid.usd);
        }
    }
}

#[derive(Default)]
pub(super) struct Totals {
    pub all: Total,
    pub by_signer: BTreeMap<String, Total>,
    pub by_agent: BTreeMap<String, Total>,
    pub by_day: BTreeMap<String, Total>,
    pub by_payee: BTreeMap<String, Total>,
}

impl Totals {
    /// Adds up what counts of the `distinct` rows, and finds what is wrong with their transfers.
    pub fn of(rows: &[Row], distinct: &BTreeSet<usize>, problems: &mut Problems) -> Self {
        let mut totals = Self::default();
        // Trusted issuers share one list of transfers, since no two can have made the same one.
        let mut claims: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (index, row) in distinct.iter().map(|index| (*index, &rows[*index])) {
            let apart = row.signer_key.filter(|_| row.verdict != Verdict::Verified);
            let is_first_claim = row.transfer.as_ref().is_some_and(|transfer| {
                let claimants = claims.entry((apart, transfer)).or_default();
                claimants.push(index);
                claimants.len() == 1
            });
            if row.counted || row.paid_counted {
                totals.add(row, row.paid.filter(|_| is_first_claim));
            }
            if let Some(Paid { usd, share: Share::Excess, .. }) = row.paid {
                let detail = format!("More was paid than the terms authorise: {usd} USD in all.");
                problems.add(Problem::Overpaid, detail, vec![index]);
            }
        }
        for ((_, transfer), rows) in claims.into_iter().filter(|(_, rows)| rows.len() > 1) {
            let detail = format!(
                "{} payments claim the one transfer {transfer}. It counts as confirmed once.",
                rows.len()
            );
            problems.add(Problem::TransferReused, detail, rows);
        }
        totals
    }

    fn add(&mut self, row: &Row, paid: Option<Paid>) {
        let key = row.signer_key.map_or_default(|key| key.to_string());
        let signer = format!("{}: {key}", row.signer_name.as_deref().unwrap_or("unconfirmed"));
        for total in [
            &mut self.all,
            self.by_signer.entry(signer).or_default(),
            self.by_agent.entry(row.agent.clone().unwrap_or_default()).or_default(),
            self.by_day.entry(row.time.map_or_default(Time::day)).or_default(),
            self.by_payee.entry(row.payee.clone().unwrap_or_default()).or_default(),
        ] {
            total.add(row, paid);
        }
    }
}
