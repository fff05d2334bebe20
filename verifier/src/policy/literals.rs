//! Tries each rule of a policy before it decides anything: its paths, its types, and whether its literals can match.

use super::{
    Rulebook, Rules,
    engine::Flaw,
    expression::{Expression, ExpressionError, LiteralTest, Lookup, Value},
    lint::provider_address,
    request::{Intent, PaymentRequest, Protocol, RiskClass, TaskId},
    review::Review,
};
use crate::{crypto::address::Address, json::Json};

/// Any valid request will do: it only gives each path a value of the path's type.
const SPECIMEN: &str = r#"{"agent_id":"agent","task_id":"task","intent":"tip","token":"USDC","chain":"base",
"amount":{"value":"1","currency":"USD"},"payment_protocol":"x402","provider_url":"https://example.org",
"destination":{"type":"eoa","address":"0x0000000000000000000000000000000000000000"},"risk_class":"low",
"expiry":"2000-01-01T00:00:00Z","nonce":"00000000000000000000000000"}"#;

struct Specimen<'a>(Review<'a>);

impl<'v, 'a: 'v> Lookup<'v> for Specimen<'a> {
    fn value(&mut self, path: &str) -> Option<Value<'v>> {
        // The one path that can be null here is text whenever the provider is listed.
        self.0.input(if path == "input.provider.id" { "input.provider.url" } else { path }, 1.0)
    }
}

impl Rulebook {
    pub(super) fn lint_rules(&self) -> Result<(), Flaw> {
        let request = Json::parse(SPECIMEN).ok().and_then(|json| PaymentRequest::read(&json).ok());
        let request =
            request.ok_or_else(|| Flaw::new(String::new(), "the built-in request is invalid".into()))?;
        let mut specimen = Specimen(self.review(&request, Rules::Ours));
        for (index, rule) in self.rules.iter().enumerate() {
            self.require_deny_code(index)?;
            let tried = Expression::parse(&rule.when).and_then(|expression| {
                expression.try_every_term(&mut specimen)?;
                expression.literal_tests().iter().try_for_each(|test| self.require_possible(test))
            });
            tried.map_err(|error| self.expression_flaw(index, &error))?;
        }
        Ok(())
    }

    fn require_possible(&self, test: &LiteralTest<'_>) -> Result<(), ExpressionError> {
        let path = test.path.trim_start_matches("input.");
        if test.is_ordering && path == "risk_class" {
            let problem = "text is ordered by its letters, which puts critical below low. Name each class with == or !=";
            return Err(ExpressionError::Invalid { offset: test.offset, problem: problem.into() });
        }
        let possible = match test.literal {
            _ if test.is_ordering => Ok(()),
            Value::Text(text) => self.can_be(path, text),
            Value::Null if !matches!(path, "provider.id" | "recipient.address") => Err("never null"),
            _ => Ok(()),
        };
        possible.map_err(|what| ExpressionError::Invalid {
            offset: test.offset,
            problem: format!("this can never match, because {} is {what}", test.path),
        })
    }

    /// The error says what the value at `path` always is.
    fn can_be(&self, path: &str, text: &str) -> Result<(), &'static str> {
        let unless = |holds: bool, what| if holds { Ok(()) } else { Err(what) };
        match path {
            "agent_id" | "agent.agent_id" => unless(self.agent_named(text).is_some(), "a listed agent's id"),
            "agent.policy_role" => unless(
                text.is_empty() || self.agents.iter().any(|agent| agent.policy_role.as_deref() == Some(text)),
                "a listed agent's role",
            ),
            "provider.id" => {
                unless(self.providers.iter().any(|it| it.id == text), "a listed provider's id, or null")
            }
            "provider_url" => provider_address(text).map(drop),
            "provider.url" => {
                let address = provider_address(text)?;
                let entry = self.provider_of(&address).and_then(|it| provider_address(&it.url).ok());
                unless(entry.is_none_or(|entry| entry == address), "the listed provider's own URL")
            }
            "task_id" => text.parse::<TaskId>().map(drop),
            "intent" => text.parse::<Intent>().map(drop),
            "payment_protocol" => text.parse::<Protocol>().map(drop),
            "risk_class" => text.parse::<RiskClass>().map(drop),
            "token" if text != "USDC" && self.assets.iter().all(|asset| *asset.symbol != *text) => {
                Err("USDC, or the symbol of one of the policy's assets")
            }
            "chain" | "recipient.chain" => self.usable_chain(text).map(drop),
            "recipient.address" => text.parse::<Address>().map(drop),
            _ => Ok(()),
        }
    }
}
