//! Adds up one issuer's allows, and holds each to the caps of its own policy.

use std::collections::BTreeMap;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::findings::{Problem, Problems};
use crate::{
    policy::{
        budget::{Cap, Scope},
        spending::{Bucket, EVERY_AGENT, Spend, Spending, Tally},
    },
    time::Time,
};

/// One agent's spending under one kind of cap.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Series {
    /// Whose spending, counted how.
    pub title: String,
    /// In the order of their labels.
    pub bars: Vec<Bar>,
}

/// The spending of one day, of one month or with one provider.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bar {
    /// The day, the month or the provider.
    pub label: String,
    /// What was allowed. Under a rolling cap, the most that any window which ends on that day held.
    pub usd: Decimal,
    /// The cap then in force, or one that was exceeded.
    pub cap_usd: Option<Decimal>,
    /// Whether an allow exceeded that cap.
    pub is_over: bool,
}

#[derive(Default)]
pub(super) struct Budgets {
    tally: Tally,
    rows_in: BTreeMap<Bucket, Vec<usize>>,
    /// By agent, the cap's name, and whether a person accepted the excess.
    overruns: BTreeMap<(String, String, bool), Overrun>,
    /// By title, and then by label.
    bars: BTreeMap<String, BTreeMap<String, Bar>>,
}

struct Overrun {
    cap: Cap,
    total: Decimal,
    rows: Vec<usize>,
    /// How many of its bucket's rows led up to it.
    counted: usize,
}

impl Budgets {
    pub fn correct_clock(&mut self, time: Time) {
        self.tally.correct_clock(time);
    }

    pub fn add(&mut self, row: usize, spend: &Spend, caps: &[(Cap, Option<Decimal>)]) {
        self.tally.add(spend);
        for bucket in spend.buckets() {
            self.rows_in.entry(bucket).or_default().push(row);
        }
        for (cap, accepted) in caps {
            let Ok(total) = if cap.is_cumulative() { cap.spent(&self.tally) } else { Ok(spend.usd) };
            let label = if cap.scope == Scope::Rolling { spend.time.day() } else { cap.label.clone() };
            self.draw(title(&cap.agent, cap.scope, &cap.label), label, total, Some(cap.usd));
            if total > cap.usd {
                let is_accepted = accepted.is_some_and(|accepted| total <= accepted);
                let counted =
                    cap.buckets().next().and_then(|bucket| self.rows_in.get(&bucket)).map_or(0, Vec::len);
                let key = (cap.agent.clone(), cap.name(), is_accepted);
                let mut rows = self.overruns.remove(&key).map_or_default(|earlier| earlier.rows);
                rows.push(row);
                self.overruns.insert(key, Overrun { cap: cap.clone(), total, rows, counted });
            }
        }
        let [agent, _] = spend.agents();
        let daily = title(agent, Scope::Daily, "");
        if caps.is_empty() || self.bars.contains_key(&daily) {
            let Ok(total) = self.tally.in_bucket(&Bucket {
                agent: agent.into(),
                scope: Scope::Daily,
                key: spend.time.day(),
            });
            self.draw(daily, spend.time.day(), total, None);
        }
    }

    fn draw(&mut self, title: String, label: String, usd: Decimal, cap_usd: Option<Decimal>) {
        let bars = self.bars.entry(title).or_default();
        let bar = bars.entry(label.clone()).or_insert(Bar { label, usd, cap_usd, is_over: false });
        let is_over = cap_usd.is_some_and(|cap| usd > cap);
        bar.usd = bar.usd.max(usd);
        if is_over || !bar.is_over {
            bar.cap_usd = cap_usd.or(bar.cap_usd);
            bar.is_over = is_over;
        }
    }

    /// `signer` tells this issuer's series from another's.
    pub fn finish(self, signer: &str, problems: &mut Problems) -> Vec<Series> {
        for ((agent, name, is_accepted), Overrun { cap, total, mut rows, counted }) in self.overruns {
            let who =
                if agent == EVERY_AGENT { "All agents together were".into() } else { format!("{agent} was") };
            let detail = format!("{who} allowed {total} USD, more than the {name} of {} USD.", cap.usd);
            if is_accepted {
                problems.add(
                    Problem::BudgetExceededWithApproval,
                    detail + " A person approved that excess.",
                    rows,
                );
                continue;
            }
            let earlier = cap.buckets().next().and_then(|bucket| self.rows_in.get(&bucket));
            rows.extend(earlier.into_iter().flatten().take(counted));
            problems.add(Problem::BudgetExceeded, detail, rows);
        }
        let series = |(title, bars): (String, BTreeMap<_, _>)| Series {
            title: format!("{title} ({signer})"),
            bars: bars.into_values().collect(),
        };
        self.bars.into_iter().map(series).collect()
    }
}

fn title(agent: &str, scope: Scope, label: &str) -> String {
    let who = if agent == EVERY_AGENT { "All agents" } else { agent };
    match scope {
        Scope::Daily | Scope::PerTx => format!("{who}, each day"),
        Scope::Monthly => format!("{who}, each month"),
        Scope::PerProvider => format!("{who}, with each provider"),
        Scope::Rolling => format!("{who}, in any {label}"),
    }
}
