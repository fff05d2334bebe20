//! A policy, and the engine that decides a request under it.

pub(crate) mod budget;
pub(crate) mod engine;
pub(crate) mod explain;
mod expression;
mod input;
pub(crate) mod lint;
pub(crate) mod payment_match;

use serde::{Deserialize, Serialize};

use crate::{
    json::{Json, first_repeat, object},
    request::{Request, continues},
};

/// What a policy says about a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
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
pub(crate) struct Policy {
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
struct Agent {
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
#[expect(dead_code, reason = "some members are only held to their form")]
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

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum RecipientStatus {
    Allowed,
    Denied,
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

impl Policy {
    fn agent(&self, request: &Request) -> Option<&Agent> {
        self.agent_named(&request.agent_id)
    }

    fn agent_named(&self, id: &str) -> Option<&Agent> {
        self.agents.iter().find(|agent| agent.agent_id == id)
    }

    fn provider(&self, request: &Request) -> Option<&Provider> {
        self.provider_at(&request.provider_url)
    }

    fn provider_at(&self, url: &str) -> Option<&Provider> {
        // Trimmed once, and not again for each provider.
        let url = url.trim_end_matches('/');
        self.providers.iter().find(|provider| continues(url, &provider.url) || continues(&provider.url, url))
    }

    fn recipient(&self, request: &Request) -> Option<&Recipient> {
        let address = request.to.recipient.as_deref()?;
        self.recipients
            .iter()
            .find(|it| it.chain == *request.chain && it.address.eq_ignore_ascii_case(address))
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
