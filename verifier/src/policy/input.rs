//! The values that a rule can name under `input.`.

use super::{
    Agent, AgentStatus, Policy, Provider, ProviderStatus, Recipient, RecipientStatus, expression::Value,
};
use crate::request::Request;

/// What the reference reads in place of an amount that a double cannot hold.
const UNREPRESENTABLE_AMOUNT: f64 = 1e30;

/// The ways in which a rule may have read the amount. We decide by the first.
pub(crate) fn amount_readings(request: &Request) -> Vec<f64> {
    let amount = &*request.amount.value;
    let nearest = crate::json::nearest_double(amount).unwrap_or(UNREPRESENTABLE_AMOUNT);
    let significant_digits = amount.replace('.', "").trim_matches('0').len();
    if significant_digits > 15 || nearest >= 1e15 {
        vec![UNREPRESENTABLE_AMOUNT, nearest]
    } else {
        vec![nearest]
    }
}

pub(super) struct Input<'a> {
    policy: &'a Policy,
    request: &'a Request,
    amount: f64,
    agent: Option<&'a Agent>,
    provider: Option<&'a Provider>,
    recipient: Option<&'a Recipient>,
}

impl<'a> Input<'a> {
    pub fn new(policy: &'a Policy, request: &'a Request, amount: f64) -> Self {
        let (agent, provider, recipient) =
            (policy.agent(request), policy.provider(request), policy.recipient(request));
        Self { policy, request, amount, agent, provider, recipient }
    }

    pub fn get(&self, path: &str) -> Option<Value<'a>> {
        let &Self { policy, request, amount, agent, provider, recipient } = self;
        let text = |text: &'a str| Value::Text(text.into());
        let agent_is = |status| Value::Bool(agent.is_some_and(|agent| agent.status == status));
        let provider_is =
            |statuses: &[ProviderStatus]| Value::Bool(provider.is_some_and(|p| statuses.contains(&p.status)));
        let recipient_is =
            |status| Value::Bool(recipient.is_some_and(|recipient| recipient.status == status));
        Some(match path.strip_prefix("input.")? {
            "agent_id" | "agent.agent_id" => text(&request.agent_id),
            "task_id" => text(&request.task_id),
            "intent" => text(&request.intent),
            "payment_protocol" => text(&request.payment_protocol),
            "risk_class" => text(&request.risk_class),
            "token" => text(&request.token),
            "chain" | "recipient.chain" => text(&request.chain),
            "provider_url" => text(&request.provider_url),
            "amount_usd" => Value::Number(amount),
            "agent.known" => Value::Bool(agent.is_some()),
            "agent.active" => agent_is(AgentStatus::Active),
            "agent.paused" => agent_is(AgentStatus::Paused),
            "agent.revoked" => agent_is(AgentStatus::Revoked),
            "agent.policy_role" => {
                text(agent.and_then(|agent| agent.policy_role.as_deref()).unwrap_or_default())
            }
            "provider.id" => provider.map_or(Value::Null, |provider| text(&provider.id)),
            "provider.url" => text(provider.map_or(&request.provider_url, |provider| &provider.url)),
            "provider.known" => Value::Bool(provider.is_some()),
            "provider.trusted" => provider_is(&[ProviderStatus::Trusted]),
            "provider.allowed" => provider_is(&[ProviderStatus::Trusted, ProviderStatus::Allowed]),
            "provider.denied" => provider_is(&[ProviderStatus::Denied]),
            "provider.observation" => provider_is(&[ProviderStatus::Observation]),
            "recipient.address" => recipient
                .map(|listed| &*listed.address)
                .or(request.to.recipient.as_deref())
                .map_or(Value::Null, text),
            "recipient.known" => Value::Bool(recipient.is_some()),
            "recipient.allowed" => recipient_is(RecipientStatus::Allowed),
            "recipient.denied" => recipient_is(RecipientStatus::Denied),
            "emergency.freeze_all" => Value::Bool(policy.emergency.freeze_all),
            _ => return None,
        })
    }
}
