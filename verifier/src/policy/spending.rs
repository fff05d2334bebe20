//! What has been spent, added up so that a decision never has to read the past.

use std::{collections::BTreeMap, convert::Infallible};

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::{Rules, budget::Scope, review::Review};
use crate::Time;

/// Stands for all agents together.
pub(crate) const EVERY_AGENT: &str = "*";
/// In the key of a bucket that notes how much of a later period has been counted in an earlier one, so that a second
/// correction of the clock does not count it again.
const CARRIED_TO: &str = " carried to ";

/// An agent's spending in one day, in one month, or with one provider.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bucket {
    /// Who spends, or `*` for all agents together.
    pub agent: String,
    /// The kind of bucket.
    pub scope: Scope,
    /// The day, the month or the provider.
    pub key: String,
}

/// Money that counts against the budgets: an allow, or what was paid beyond one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Spend {
    agent: String,
    providers: Vec<String>,
    /// When it counts.
    pub time: Time,
    /// How much.
    pub usd: Decimal,
}

impl Review<'_> {
    pub fn spend(&self, usd: Decimal, time: Time) -> Spend {
        Spend { agent: self.request.agent_id.to_string(), providers: self.provider_keys(), time, usd }
    }

    /// It also counts with the provider that our rules find, as [`Self::ignored_caps`] need.
    pub fn spend_by_any_rules(&self, usd: Decimal, time: Time) -> Spend {
        let mut spend = self.spend(usd, time);
        if self.rules != Rules::Ours {
            spend.providers.extend(self.policy.review(self.request, Rules::Ours).provider_keys());
            spend.providers.sort();
            spend.providers.dedup();
        }
        spend
    }
}

impl Spend {
    /// The agent, and `*`.
    pub fn agents(&self) -> [&str; 2] {
        [&self.agent, EVERY_AGENT]
    }

    /// The buckets that it counts in, whether or not today's policy caps them: a later one may.
    pub fn buckets(&self) -> Vec<Bucket> {
        let providers = self.providers.iter().map(|key| (Scope::PerProvider, key.clone()));
        let keys = [(Scope::Daily, self.time.day()), (Scope::Monthly, self.time.month())]
            .into_iter()
            .chain(providers);
        keys.flat_map(|(scope, key)| {
            self.agents().map(|agent| Bucket { agent: agent.into(), scope, key: key.clone() })
        })
        .collect()
    }
}

/// Where earlier spending is looked up.
pub trait Spending {
    /// Why it could not be.
    type Error;

    /// The total in one bucket.
    fn in_bucket(&self, bucket: &Bucket) -> Result<Decimal, Self::Error>;

    /// What an agent, or `*`, has spent after this time.
    fn since(&self, agent: &str, time: Time) -> Result<Decimal, Self::Error>;
}

/// Spending that is held in memory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    /// Each bucket's total.
    pub buckets: BTreeMap<Bucket, Decimal>,
    /// For each agent and `*`: its all-time total after each time at which that grew, oldest first.
    pub running: BTreeMap<String, Vec<(Time, Decimal)>>,
}

impl Tally {
    /// Counts a spend. One that is dated before the latest counts, for rolling budgets, as of the latest.
    pub fn add(&mut self, spend: &Spend) {
        for bucket in spend.buckets() {
            let total = self.buckets.entry(bucket).or_default();
            *total = total.saturating_add(spend.usd);
        }
        for agent in spend.agents() {
            let totals = self.running.entry(agent.into()).or_default();
            let (latest, total) = totals.last().copied().unwrap_or((spend.time, Decimal::ZERO));
            totals.pop_if(|_| latest >= spend.time);
            totals.push((latest.max(spend.time), total.saturating_add(spend.usd)));
        }
    }

    /// Takes a clock that ran ahead back to `now`. What was dated later counts now too, so no budget reopens.
    pub fn correct_clock(&mut self, now: Time) {
        let dated = self.buckets.iter().filter(|(bucket, _)| !bucket.key.contains(CARRIED_TO));
        let ahead = dated.filter_map(|(bucket, usd)| {
            let present = bucket.scope.period_at(now).filter(|present| bucket.key > *present)?;
            Some((bucket.clone(), present, *usd))
        });
        for (bucket, present, usd) in ahead.collect::<Vec<_>>() {
            let mark = Bucket { key: format!("{}{CARRIED_TO}{present}", bucket.key), ..bucket.clone() };
            let carried_before = self.buckets.insert(mark, usd).unwrap_or_default();
            let total = self.buckets.entry(Bucket { key: present, ..bucket }).or_default();
            *total = total.saturating_add(usd.saturating_sub(carried_before));
        }
        for totals in self.running.values_mut() {
            if let Some(&(_, total)) = totals.last().filter(|(latest, _)| *latest > now) {
                totals.retain(|(time, _)| *time < now);
                totals.push((now, total));
            }
        }
    }
}

impl Spending for Tally {
    type Error = Infallible;

    fn in_bucket(&self, bucket: &Bucket) -> Result<Decimal, Infallible> {
        Ok(self.buckets.get(bucket).copied().unwrap_or_default())
    }

    fn since(&self, agent: &str, time: Time) -> Result<Decimal, Infallible> {
        let totals = self.running.get(agent).map_or(&[][..], Vec::as_slice);
        let total_of = |totals: &[(Time, Decimal)]| totals.last().map_or(Decimal::ZERO, |(_, total)| *total);
        let before = &totals[..totals.partition_point(|(at, _)| *at <= time)];
        Ok(total_of(totals).saturating_sub(total_of(before)))
    }
}
