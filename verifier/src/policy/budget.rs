//! Spending caps, and which of them apply to a request.

use std::collections::BTreeSet;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::{
    Rulebook, Rules,
    engine::Flaw,
    review::Review,
    spending::{Bucket, EVERY_AGENT, Spending},
    url::WebAddress,
};
use crate::Time;

const LONGEST_WINDOW: i32 = 3660 * 86_400;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Budget {
    pub agent_id: String,
    pub scope: Scope,
    pub scope_key: Option<String>,
    pub window: Option<String>,
    cap_usd: String,
    soft_cap_usd: Option<String>,
    on_exceed: Option<OnExceed>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum OnExceed {
    Deny,
    RequiresHuman,
}

/// Over what a cap counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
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
    /// A window of time that ends now.
    Rolling,
}

impl Scope {
    /// The name in policies.
    pub fn name(self) -> &'static str {
        match self {
            Self::PerTx => "per_tx",
            Self::Daily => "daily",
            Self::Monthly => "monthly",
            Self::PerProvider => "per_provider",
            Self::Rolling => "rolling",
        }
    }

    pub(crate) fn period_at(self, time: Time) -> Option<String> {
        match self {
            Self::Daily => Some(time.day()),
            Self::Monthly => Some(time.month()),
            Self::PerTx | Self::PerProvider | Self::Rolling => None,
        }
    }
}

/// One budget's limit, at one time and for one provider.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cap {
    /// Whose spending it limits: an agent, or `*` for all together.
    pub agent: String,
    /// Over what it counts.
    pub scope: Scope,
    /// The day, the month, the provider or the window. It is empty where there is none.
    pub label: String,
    /// The most that may be spent.
    pub usd: Decimal,
    /// The budget's place in the policy.
    pub(crate) budget: usize,
    pub(crate) soft_usd: Option<Decimal>,
    /// Whether a person may let a payment exceed it.
    pub(crate) asks_person: bool,
    counts: Counts,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Counts {
    /// The fullest of the buckets with these keys.
    Buckets(Vec<String>),
    After(Time),
}

impl Cap {
    /// For people: "daily cap (2026-11-03)".
    pub fn name(&self) -> String {
        let shared = if self.agent == EVERY_AGENT { "shared " } else { "" };
        let label = &self.label;
        match self.scope {
            Scope::PerTx => "cap per payment".into(),
            Scope::PerProvider if label.is_empty() => format!("{shared}cap per provider"),
            Scope::PerProvider => format!("{shared}cap for {label}"),
            Scope::Rolling => format!("{shared}cap for any {label}"),
            Scope::Daily | Scope::Monthly => format!("{shared}{} cap ({label})", self.scope.name()),
        }
    }

    /// What has been spent under it.
    pub fn spent<S: Spending>(&self, spending: &S) -> Result<Decimal, S::Error> {
        if let Counts::After(start) = self.counts {
            return spending.since(&self.agent, start);
        }
        self.buckets().try_fold(Decimal::ZERO, |most, bucket| Ok(most.max(spending.in_bucket(&bucket)?)))
    }

    pub(crate) fn buckets(&self) -> impl Iterator<Item = Bucket> {
        let keys = if let Counts::Buckets(keys) = &self.counts { &keys[..] } else { &[] };
        keys.iter().map(|key| Bucket { agent: self.agent.clone(), scope: self.scope, key: key.clone() })
    }

    /// Spending exactly the cap is allowed. An amount too large for a decimal is over any cap.
    pub(crate) fn is_exceeded_by(&self, spent: Decimal, amount: Option<Decimal>) -> bool {
        amount.and_then(|amount| spent.checked_add(amount)).is_none_or(|total| total > self.usd)
    }

    pub(crate) fn is_cumulative(&self) -> bool {
        self.scope != Scope::PerTx
    }
}

/// `90s`, `15m`, `24h` or `7d`, in seconds.
fn window_seconds(window: &str) -> Option<i32> {
    let (digits, unit) = window.split_at_checked(window.len().checked_sub(1)?)?;
    let (_, seconds) =
        [("s", 1), ("m", 60), ("h", 3600), ("d", 86_400)].into_iter().find(|(name, _)| *name == unit)?;
    digits.parse::<i32>().ok()?.checked_mul(seconds).filter(|seconds| (1..=LONGEST_WINDOW).contains(seconds))
}

impl Budget {
    pub fn identity(&self) -> String {
        let key = self.scope_key.as_deref().or(self.window.as_deref()).unwrap_or_default();
        format!("{:?} {} {key}", self.agent_id, self.scope.name())
    }

    /// The cap at `time`, for the provider whose spending adds up under `provider_keys`.
    pub fn cap(&self, index: usize, time: Time, provider_keys: &[String]) -> Result<Cap, Flaw> {
        let flaw = |member: &str, problem: String| Flaw::new(format!("/budgets/{index}/{member}"), problem);
        let decimal = |member: &str, text: &String| {
            text.parse().map_err(|_| {
                flaw(member, format!("the cap \"{text}\" is not a decimal number such as \"2.50\""))
            })
        };
        let keys = match self.scope {
            Scope::PerProvider => provider_keys.to_vec(),
            scope => scope.period_at(time).into_iter().collect(),
        };
        let (label, counts) = if self.scope == Scope::Rolling {
            let window = self.window.clone().unwrap_or_default();
            let seconds = window_seconds(&window).ok_or_else(|| {
                flaw("window", "a rolling budget needs a window such as 90s, 15m, 24h or 7d".into())
            })?;
            (window, Counts::After(time.plus_seconds(-seconds)))
        } else {
            (keys.first().cloned().unwrap_or_default(), Counts::Buckets(keys))
        };
        Ok(Cap {
            agent: self.agent_id.clone(),
            scope: self.scope,
            usd: decimal("cap_usd", &self.cap_usd)?,
            budget: index,
            soft_usd: self.soft_cap_usd.as_ref().and_then(|text| decimal("soft_cap_usd", text).ok()),
            asks_person: self.on_exceed == Some(OnExceed::RequiresHuman),
            label,
            counts,
        })
    }

    pub fn has_soft_cap(&self) -> bool {
        self.soft_cap_usd.is_some()
    }
}

impl Review<'_> {
    /// The caps that would apply under our rules, and do not under the reference's.
    pub fn ignored_caps(&self, time: Time) -> Vec<Cap> {
        if self.rules == Rules::Ours {
            return vec![];
        }
        let applied: BTreeSet<(usize, String)> =
            self.caps(time).into_iter().flatten().map(|cap| (cap.budget, cap.label)).collect();
        let ours = self.policy.review(self.request, Rules::Ours).each_cap(time).unwrap_or_default();
        ours.into_iter().flatten().filter(|cap| !applied.contains(&(cap.budget, cap.label.clone()))).collect()
    }

    /// The caps that apply to the request, if it is decided at `time`.
    pub fn caps(&self, time: Time) -> Result<Vec<Cap>, Flaw> {
        self.each_cap(time)?.into_iter().collect()
    }

    fn each_cap(&self, time: Time) -> Result<Vec<Result<Cap, Flaw>>, Flaw> {
        // Each cap copies the provider's id, so repeats would multiply it.
        self.policy.require_unique_entries()?;
        let is_ours = self.rules == Rules::Ours;
        let mut keys = self.provider_keys();
        if !is_ours {
            keys.truncate(1);
        }
        let names_provider = |key: &String| keys.contains(key);
        let applies = |budget: &Budget| {
            (budget.agent_id == *self.request.agent_id || (is_ours && budget.agent_id == EVERY_AGENT))
                && (budget.scope != Scope::PerProvider
                    || budget.scope_key.as_ref().is_none_or(names_provider))
        };
        let applying = self.policy.budgets.iter().enumerate().filter(|(_, budget)| applies(budget));
        let caps = applying.map(|(index, budget)| budget.cap(index, time, &keys));
        Ok(caps.map(|cap| cap.map(|cap| Cap { asks_person: cap.asks_person && is_ours, ..cap })).collect())
    }
}

impl Rulebook {
    /// Every cap as it stands at `time`. One for each provider alike is there for each of `paid_providers`.
    pub fn all_caps(&self, time: Time, paid_providers: &[String]) -> Result<Vec<Cap>, Flaw> {
        let listed = self
            .provider_addresses()
            .map(|(provider, address)| vec![provider.id.clone(), address.to_string()]);
        let mut providers: Vec<Vec<String>> = listed.collect();
        let keyed = self.budgets.iter().filter_map(|budget| budget.scope_key.as_ref());
        for key in paid_providers.iter().chain(keyed) {
            let is_origin =
                WebAddress::parse(key).is_some_and(|address| address.origin().to_string() == *key);
            if is_origin && !providers.iter().flatten().any(|known| known == key) {
                providers.push(vec![key.clone()]);
            }
        }
        let mut caps = vec![];
        for (index, budget) in self.budgets.iter().enumerate() {
            let wanted = budget.scope_key.as_ref().map_or(paid_providers, std::slice::from_ref);
            let is_shown = |keys: &&Vec<String>| {
                budget.scope == Scope::PerProvider && keys.iter().any(|it| wanted.contains(it))
            };
            let mut shown: Vec<&[String]> = providers.iter().filter(is_shown).map(Vec::as_slice).collect();
            shown.resize(shown.len().max(1), &[]);
            for keys in shown {
                caps.push(budget.cap(index, time, keys)?);
            }
        }
        Ok(caps)
    }
}
