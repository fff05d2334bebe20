//! Finds a policy's flaws before it decides anything. Replay, like the reference, meets only those it reaches.

use super::{Policy, budget::Scope, engine::Flaw, expression::Expression, input::Input};
use crate::{json::Json, request::Request};

/// Any valid request will do: it only gives each path a value of the path's type.
const SPECIMEN: &str = r#"{"agent_id":"agent","task_id":"task","intent":"tip","token":"USDC","chain":"base",
"amount":{"value":"1","currency":"USD"},"payment_protocol":"x402","provider_url":"https://example.org",
"destination":{"type":"eoa","address":"0x0000000000000000000000000000000000000000"},"risk_class":"low",
"expiry":"2000-01-01T00:00:00Z","nonce":"00000000000000000000000000"}"#;

impl Policy {
    pub(crate) fn lint(&self) -> Result<(), Flaw> {
        let specimen = Json::parse(SPECIMEN).ok().and_then(|json| Request::read(&json).ok());
        let specimen =
            specimen.ok_or_else(|| Flaw::new(String::new(), "the built-in request is invalid".into()))?;
        self.require_unique_entries()?;
        self.all_caps(specimen.expiry)?;
        self.require_effective_budgets()?;
        self.require_effective_pauses()?;
        let input = Input::new(self, &specimen, 1.0);
        // The one path that can be null here is text whenever the provider is listed.
        let typed_value =
            |path: &str| input.get(if path == "input.provider.id" { "input.provider.url" } else { path });
        let mut reads_freeze = false;
        for (index, rule) in self.rules.iter().enumerate() {
            self.require_deny_code(index)?;
            let tried = Expression::parse(&rule.when).and_then(|expression| {
                expression.try_every_term(&mut |path| {
                    reads_freeze |= path == "input.emergency.freeze_all";
                    typed_value(path)
                })
            });
            tried.map_err(|error| self.expression_flaw(index, &error))?;
        }
        if self.emergency.freeze_all && !reads_freeze {
            let problem =
                "freeze_all is set, but stops nothing until a deny rule reads input.emergency.freeze_all";
            return Err(Flaw::new("/emergency/freeze_all".into(), problem.into()));
        }
        Ok(())
    }

    /// A misspelt name would silently pause nobody.
    fn require_effective_pauses(&self) -> Result<(), Flaw> {
        let unlisted =
            self.emergency.paused_agents.iter().enumerate().find(|(_, id)| self.agent_named(id).is_none());
        unlisted.map_or(Ok(()), |(index, id)| {
            let problem = format!("\"{id}\" is paused, but is not among the agents");
            Err(Flaw::new(format!("/emergency/paused_agents/{index}"), problem))
        })
    }

    /// A cap under a misspelt agent or provider would silently limit nothing.
    fn require_effective_budgets(&self) -> Result<(), Flaw> {
        for (index, budget) in self.budgets.iter().enumerate() {
            let flaw = |member, problem| Err(Flaw::new(format!("/budgets/{index}/{member}"), problem));
            if self.agent_named(&budget.agent_id).is_none() {
                return flaw(
                    "agent_id",
                    format!("the budget is for \"{}\", who is not among the agents", budget.agent_id),
                );
            }
            let Some(key) = budget.scope_key.as_ref().filter(|_| budget.scope == Scope::PerProvider) else {
                continue;
            };
            let is_id = self.providers.iter().any(|provider| provider.id == *key);
            let is_listed_url = self.provider_at(key).is_some();
            if !is_id && (is_listed_url || crate::request::host_of(key).is_none()) {
                let problem =
                    format!("\"{key}\" is neither a listed provider's id nor an unlisted provider's URL");
                return flaw("scope_key", problem);
            }
        }
        Ok(())
    }
}
