//! A policy, and the engine that decides a request under it.

pub(crate) mod asset;
pub(crate) mod budget;
pub(crate) mod chain;
pub(crate) mod engine;
pub(crate) mod explain;
mod expression;
mod input;
#[cfg(feature = "issue")]
mod lint;
#[cfg(feature = "issue")]
mod literals;
mod payment_match;
pub(crate) mod request;
pub(crate) mod review;
pub(crate) mod spending;
pub(crate) mod starter;
pub(crate) mod terms;
pub(crate) mod url;
#[cfg(feature = "yaml")]
pub(crate) mod yaml;

use serde::{Deserialize, Serialize};

use self::{asset::ListedAsset, chain::Chain};
use crate::{
    crypto::address::Address,
    json::{Json, first_repeat, object},
};

/// Whose rules a decision is made by. Replay holds each decision to those that it signs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rules {
    Reference,
    /// `rules: 2`, which docs/policy.md defines.
    Ours,
}

/// What a policy says about a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// The agent may pay.
    Allow,
    /// The agent may not pay.
    Deny,
    /// A person must decide.
    RequiresHuman,
}

impl Decision {
    /// The name in capsules and reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Deny => "deny",
            Self::RequiresHuman => "requires_human",
        }
    }

    /// "allowed", "denied" or "referred to a person".
    pub fn past_tense(self) -> &'static str {
        match self {
            Self::Allow => "allowed",
            Self::Deny => "denied",
            Self::RequiresHuman => "referred to a person",
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "some members are only held to their form")]
pub(crate) struct Rulebook {
    pub version: u32,
    pub policy_id: String,
    description: Option<String>,
    default_decision: DefaultDecision,
    agents: Vec<Agent>,
    #[serde(default)]
    budgets: Vec<budget::Budget>,
    #[serde(default)]
    providers: Vec<Provider>,
    #[serde(default)]
    recipients: Vec<Recipient>,
    #[serde(default)]
    assets: Vec<ListedAsset>,
    #[serde(default)]
    payers: Vec<Payer>,
    rules: Vec<Rule>,
    #[serde(default)]
    emergency: Emergency,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum DefaultDecision {
    Deny,
    RequiresHuman,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Agent {
    agent_id: String,
    status: AgentStatus,
    policy_role: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum AgentStatus {
    Active,
    Paused,
    Revoked,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Provider {
    id: String,
    url: String,
    status: ProviderStatus,
    cert_pin_sha256: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ProviderStatus {
    Trusted,
    Allowed,
    Denied,
    Observation,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "some members are only held to their form")]
struct Recipient {
    address: String,
    chain: String,
    status: RecipientStatus,
    label: Option<String>,
}

/// Of two entries for one recipient, the greater counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
enum RecipientStatus {
    Allowed,
    Denied,
}

/// One of the issuer's own wallets.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Payer {
    chain: String,
    address: Address,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    id: String,
    effect: Decision,
    deny_code: Option<String>,
    when: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Emergency {
    freeze_all: bool,
    paused_agents: Vec<String>,
}

impl Rulebook {
    pub fn agent_named(&self, id: &str) -> Option<&Agent> {
        self.agents.iter().find(|agent| agent.agent_id == id)
    }

    #[cfg(feature = "issue")]
    pub fn is_frozen(&self) -> bool {
        self.emergency.freeze_all
    }

    pub fn has_payers(&self) -> bool {
        !self.payers.is_empty()
    }

    /// The issuer's wallets on this chain.
    pub fn payers_on(&self, chain: &Chain) -> Vec<Address> {
        self.payers
            .iter()
            .filter(|payer| Chain::of(&payer.chain) == *chain)
            .map(|payer| payer.address)
            .collect()
    }

    /// A list that has an entry twice, and that entry.
    fn repeated_entry(&self) -> Option<(&'static str, String)> {
        let recipient = |it: &Recipient| format!("{:?} on {}", it.address.to_ascii_lowercase(), it.chain);
        let lists: [(&str, Vec<String>); 5] = [
            ("agents", self.agents.iter().map(|agent| agent.agent_id.clone()).collect()),
            ("rules", self.rules.iter().map(|rule| rule.id.clone()).collect()),
            ("providers", self.providers.iter().map(|provider| provider.id.clone()).collect()),
            ("recipients", self.recipients.iter().map(recipient).collect()),
            ("budgets", self.budgets.iter().map(budget::Budget::identity).collect()),
        ];
        lists
            .iter()
            .find_map(|(list, ids)| Some((*list, first_repeat(ids.iter().map(String::as_str))?.into())))
    }
}

pub(crate) fn is_yaml(text: &str) -> bool {
    let starts_a_line = |name| text.split(['\n', '\r']).any(|line| line.trim_start().starts_with(name));
    starts_a_line("policy_id") && !text.contains("```")
}

pub(crate) fn looks_like_policy(json: &Json<'_>) -> bool {
    json.get("policy_id").is_some() && (json.get("rules").is_some() || json.get("default_decision").is_some())
}

/// The form in which a policy from a file of its own is hashed.
pub(crate) fn normal_form<'a>(policy: &Json<'a>) -> Json<'a> {
    let mut policy = policy.clone();
    policy.drop_nulls_deeply();
    let fill = |object: &mut Json<'a>, name, default: Json<'a>| {
        if object.get(name).is_none() {
            object.set(name, default);
        }
    };
    for list in ["budgets", "providers", "recipients"] {
        fill(&mut policy, list, vec![].into());
    }
    fill(&mut policy, "emergency", object! {});
    if let Some(emergency) = policy.at_mut("/emergency") {
        fill(emergency, "freeze_all", false.into());
        fill(emergency, "paused_agents", vec![].into());
    }
    policy
}
