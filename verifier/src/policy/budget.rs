//! Spending caps, and the buckets in which spending adds up.

use rust_decimal::Decimal;
use serde::Deserialize;

use super::{Policy, engine::Flaw};
use crate::{Time, request::Request};

pub(crate) const BUDGET_EXCEEDED: &str = "policy.budget_exceeded";

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "some members are only held to their form")]
pub(super) struct Budget {
    pub agent_id: String,
    pub scope: Scope,
    pub scope_key: Option<String>,
    cap_usd: String,
    soft_cap_usd: Option<String>,
}

/// Over what a cap counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// One payment.
    PerTx,
    /// A UTC day.
    Daily,
    /// A UTC month.
    Monthly,
    /// One provider, for all time.
    PerProvider,
}

impl Scope {
    /// The name in policies.
    pub fn name(self) -> &'static str {
        match self {
            Self::PerTx => "per_tx",
            Self::Daily => "daily",
            Self::Monthly => "monthly",
            Self::PerProvider => "per_provider",
        }
    }
}

/// One agent's spending in one day, in one month, or with one provider.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bucket {
    /// Who spends.
    pub agent: String,
    /// The kind of bucket.
    pub scope: Scope,
    /// The day, the month or the provider; empty for a single payment.
    pub key: String,
}

impl Bucket {
    /// For people: "daily cap (2026-11-03)".
    pub fn cap_name(&self) -> String {
        match self.scope {
            Scope::PerTx => "cap per payment".into(),
            Scope::PerProvider if self.key.is_empty() => "cap per provider".into(),
            Scope::PerProvider => format!("cap for {}", self.key),
            scope => format!("{} cap ({})", scope.name(), self.key),
        }
    }
}

/// A limit on a bucket.
#[derive(Clone, Debug, PartialEq)]
pub struct Cap {
    /// What it limits.
    pub bucket: Bucket,
    /// The most that may be spent.
    pub usd: Decimal,
}

impl Cap {
    /// Spending exactly the cap is allowed. An amount too large for a decimal is over any cap.
    pub(crate) fn is_passed_by(&self, spent: Decimal, amount: Option<Decimal>) -> bool {
        amount.and_then(|amount| spent.checked_add(amount)).is_none_or(|total| total > self.usd)
    }

    pub(crate) fn is_cumulative(&self) -> bool {
        self.bucket.scope != Scope::PerTx
    }
}

impl Budget {
    pub fn identity(&self) -> String {
        format!("{:?} {} {}", self.agent_id, self.scope.name(), self.scope_key.as_deref().unwrap_or_default())
    }

    /// The cap on this budget's bucket at `time`, for `provider`.
    pub fn cap(&self, index: usize, time: Time, provider: &str) -> Result<Cap, Flaw> {
        let usd = self.cap_usd.parse().map_err(|_| {
            let problem = format!("the cap \"{}\" is not a decimal number such as \"2.50\"", self.cap_usd);
            Flaw::new(format!("/budgets/{index}/cap_usd"), problem)
        })?;
        Ok(Cap { bucket: bucket(&self.agent_id, self.scope, time, provider), usd })
    }
}

fn bucket(agent: &str, scope: Scope, time: Time, provider: &str) -> Bucket {
    let key = match scope {
        Scope::PerTx => String::new(),
        Scope::Daily => time.day(),
        Scope::Monthly => time.month(),
        Scope::PerProvider => provider.into(),
    };
    Bucket { agent: agent.into(), scope, key }
}

impl Policy {
    fn provider_key<'a>(&'a self, request: &'a Request) -> &'a str {
        self.provider(request).map_or(&request.provider_url, |provider| &provider.id)
    }

    /// The buckets that a payment counts in, whether or not this policy caps them: a later one may.
    pub(crate) fn buckets(&self, request: &Request, time: Time) -> [Bucket; 3] {
        let provider = self.provider_key(request);
        [Scope::Daily, Scope::Monthly, Scope::PerProvider]
            .map(|scope| bucket(&request.agent_id, scope, time, provider))
    }

    /// The caps that apply to a request that is decided at `time`.
    pub(crate) fn caps(&self, request: &Request, time: Time) -> Result<Vec<Cap>, Flaw> {
        // Each cap copies the provider's id, so repeats would multiply it.
        self.require_unique_entries()?;
        let provider = self.provider_key(request);
        let applies = |budget: &Budget| {
            budget.agent_id == *request.agent_id
                && (budget.scope != Scope::PerProvider
                    || budget.scope_key.as_ref().is_none_or(|key| key == provider))
        };
        let applying = self.budgets.iter().enumerate().filter(|(_, budget)| applies(budget));
        applying.map(|(index, budget)| budget.cap(index, time, provider)).collect()
    }

    /// Every cap as it stands at `time`. One for each provider alike has an empty key.
    pub(crate) fn all_caps(&self, time: Time) -> Result<Vec<Cap>, Flaw> {
        let budgets = self.budgets.iter().enumerate();
        budgets.map(|(index, it)| it.cap(index, time, it.scope_key.as_deref().unwrap_or_default())).collect()
    }
}
