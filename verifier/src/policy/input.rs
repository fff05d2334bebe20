//! The values that a rule can name under `input.`.

use super::{
    AgentStatus, ProviderStatus, RecipientStatus, Rules, chain::Chain, expression::Value,
    request::PaymentRequest, review::Review, url::WebAddress,
};

/// What the reference reads in place of an amount that a double cannot hold.
const UNREPRESENTABLE_AMOUNT: f64 = 1e30;

/// The ways in which a rule may have read the amount. We decide by the first.
pub(crate) fn amount_readings(request: &PaymentRequest) -> Vec<f64> {
    let amount = &*request.amount.value;
    let nearest = crate::json::nearest_double(amount).unwrap_or(UNREPRESENTABLE_AMOUNT);
    let significant_digits = amount.replace('.', "").trim_matches('0').len();
    if significant_digits > 15 || nearest >= 1e15 {
        vec![UNREPRESENTABLE_AMOUNT, nearest]
    } else {
        vec![nearest]
    }
}

impl<'a> Review<'a> {
    pub(super) fn input(&self, path: &str, amount: f64) -> Option<Value<'a>> {
        let &Self { policy, request, rules, agent, provider, recipient, .. } = self;
        let text = |text: &'a str| Value::Text(text.into());
        let spelt_out = |value: Option<String>| value.map_or(Value::Null, |text| Value::Text(text.into()));
        let agent_is = |status| Value::Bool(agent.is_some_and(|agent| agent.status == status));
        let provider_is =
            |statuses: &[ProviderStatus]| Value::Bool(provider.is_some_and(|p| statuses.contains(&p.status)));
        let recipient_is =
            |status| Value::Bool(recipient.is_some_and(|recipient| recipient.status == status));
        let is_ours = rules == Rules::Ours;
        Some(match path.strip_prefix("input.")? {
            "agent_id" | "agent.agent_id" => text(&request.agent_id),
            "task_id" => text(&request.task_id),
            "intent" => text(&request.intent),
            "payment_protocol" => text(&request.payment_protocol),
            "risk_class" => text(&request.risk_class),
            "token" => text(&request.token),
            "chain" | "recipient.chain" if is_ours => spelt_out(Some(Chain::of(&request.chain).to_string())),
            "chain" | "recipient.chain" => text(&request.chain),
            "provider_url" | "provider.url" if is_ours => {
                spelt_out(self.provider_address().map(|it| it.to_string()))
            }
            "provider_url" => text(&request.provider_url),
            "provider.url" => text(provider.map_or(&request.provider_url, |provider| &provider.url)),
            "amount_usd" => Value::Number(amount),
            "agent.known" => Value::Bool(agent.is_some()),
            "agent.active" => agent_is(AgentStatus::Active),
            "agent.paused" => agent_is(AgentStatus::Paused),
            "agent.revoked" => agent_is(AgentStatus::Revoked),
            "agent.policy_role" => {
                text(agent.and_then(|agent| agent.policy_role.as_deref()).unwrap_or_default())
            }
            "provider.id" => provider.map_or(Value::Null, |provider| text(&provider.id)),
            "provider.known" => Value::Bool(provider.is_some()),
            "provider.trusted" => provider_is(&[ProviderStatus::Trusted]),
            "provider.allowed" => provider_is(&[ProviderStatus::Trusted, ProviderStatus::Allowed]),
            "provider.denied" => provider_is(&[ProviderStatus::Denied]),
            "provider.observation" => provider_is(&[ProviderStatus::Observation]),
            "recipient.address" if is_ours => spelt_out(request.to.recipient.map(|it| it.to_string())),
            "recipient.address" => recipient
                .map(|listed| &*listed.address)
                .or(request.to.recipient_as_written.as_deref())
                .map_or(Value::Null, text),
            "recipient.known" => Value::Bool(recipient.is_some()),
            "recipient.allowed" => recipient_is(RecipientStatus::Allowed),
            "recipient.denied" => recipient_is(RecipientStatus::Denied),
            "emergency.freeze_all" => Value::Bool(policy.emergency.freeze_all),
            _ => return None,
        })
    }

    /// Our rules compare chains, addresses and URLs by their meaning. The agent chooses how much of the endpoint it
    /// calls the provider, so a URL matches whatever lies under it.
    pub(super) fn is_spelt(&self, path: &str, literal: &str) -> Option<bool> {
        let is_under =
            |base: WebAddress| self.address.as_ref().is_some_and(|address| address.is_under(&base));
        Some(match path.strip_prefix("input.").filter(|_| self.rules == Rules::Ours)? {
            "chain" | "recipient.chain" => Chain::of(literal) == Chain::of(&self.request.chain),
            "recipient.address" => self.request.to.recipient == Some(literal.parse().ok()?),
            "provider.url" if self.provider.is_some() => {
                self.provider_address() == WebAddress::parse(literal)
            }
            "provider.url" | "provider_url" => is_under(WebAddress::parse(literal)?),
            _ => return None,
        })
    }
}
