//! Refuses a policy in which some entry would silently have no effect. Replay, like the reference, meets only
//! the flaws that it reaches.

use std::collections::BTreeSet;

use super::{
    ProviderStatus, Rulebook,
    asset::Asset,
    budget::{Budget, Scope},
    chain::Chain,
    engine::Flaw,
    request::ChainName,
    spending::EVERY_AGENT,
    url::WebAddress,
};
use crate::{Time, crypto::address::Address};

fn wrong(path: String, expected: &str, found: &str) -> Flaw {
    Flaw::new(path, format!("expected {expected}, found \"{found}\""))
}

/// A provider's address as a policy may write it.
pub(super) fn provider_address(url: &str) -> Result<WebAddress, &'static str> {
    let address = WebAddress::parse(url).filter(|_| !url.contains(['?', '#', '*']));
    address.ok_or(
        "a URL such as https://shop.example/api, with its host in ASCII (xn--…) and no user, query or *",
    )
}

impl Rulebook {
    pub fn lint(&self) -> Result<(), Flaw> {
        self.require_unique_entries()?;
        self.lint_agents()?;
        self.lint_assets()?;
        self.lint_providers()?;
        self.lint_wallets()?;
        self.budgets.iter().enumerate().try_for_each(|(index, budget)| self.lint_budget(index, budget))?;
        self.lint_rules()
    }

    /// The error says what the name should have been.
    pub(super) fn usable_chain(&self, name: &str) -> Result<Chain, &'static str> {
        let chain = Chain::of(name);
        let is_usable =
            chain.id().is_some() || self.assets.iter().any(|asset| Chain::of(&asset.chain) == chain);
        is_usable.then_some(chain).ok_or("a chain's name in lower case such as base, or eip155: and its id")
    }

    fn lint_agents(&self) -> Result<(), Flaw> {
        for (index, agent) in self.agents.iter().enumerate() {
            let id = agent.agent_id.parse::<super::request::AgentId>();
            id.map_err(|expected| wrong(format!("/agents/{index}/agent_id"), expected, &agent.agent_id))?;
        }
        for (index, id) in self.emergency.paused_agents.iter().enumerate() {
            if self.agent_named(id).is_none() {
                let problem = format!("\"{id}\" is paused, but is not among the agents");
                return Err(Flaw::new(format!("/emergency/paused_agents/{index}"), problem));
            }
        }
        Ok(())
    }

    fn lint_assets(&self) -> Result<(), Flaw> {
        let mut seen = BTreeSet::new();
        for (index, listed) in self.assets.iter().enumerate() {
            let path = |member: &str| format!("/assets/{index}/{member}");
            let asset = Asset::listed(listed)
                .map_err(|(member, expected)| Flaw::new(path(member), format!("expected {expected}")))?;
            let name = asset.chain.to_string().parse::<ChainName>();
            name.map_err(|expected| wrong(path("chain"), expected, &listed.chain))?;
            for name in [asset.symbol, asset.contract] {
                if !seen.insert((asset.chain.clone(), name.clone())) {
                    return Err(Flaw::new(
                        path("symbol"),
                        format!("assets lists {name} on {} twice", asset.chain),
                    ));
                }
            }
        }
        Ok(())
    }

    fn lint_providers(&self) -> Result<(), Flaw> {
        let mut seen = BTreeSet::new();
        for (index, provider) in self.providers.iter().enumerate() {
            let path = |member: &str| format!("/providers/{index}/{member}");
            let address =
                provider_address(&provider.url).map_err(|it| wrong(path("url"), it, &provider.url))?;
            if !seen.insert(address.clone()) {
                return Err(Flaw::new(path("url"), format!("providers lists {address} twice")));
            }
            if provider.cert_pin_sha256.is_some() {
                let problem = "capsule never connects to a provider, so it cannot hold one to a certificate. Remove this";
                return Err(Flaw::new(path("cert_pin_sha256"), problem.into()));
            }
        }
        Ok(())
    }

    fn lint_wallets(&self) -> Result<(), Flaw> {
        let mut statuses = std::collections::BTreeMap::new();
        for (index, recipient) in self.recipients.iter().enumerate() {
            let path = |member: &str| format!("/recipients/{index}/{member}");
            let address: Address =
                recipient.address.parse().map_err(|it| wrong(path("address"), it, &recipient.address))?;
            let chain = self
                .usable_chain(&recipient.chain)
                .map_err(|it| wrong(path("chain"), it, &recipient.chain))?;
            if *statuses.entry((address, chain.clone())).or_insert(recipient.status) != recipient.status {
                return Err(Flaw::new(
                    path("status"),
                    format!("{address} on {chain} is both allowed and denied"),
                ));
            }
        }
        match self.payers.iter().enumerate().find(|(_, payer)| Chain::of(&payer.chain).id().is_none()) {
            Some((index, payer)) => Err(wrong(
                format!("/payers/{index}/chain"),
                "a name such as base, or eip155: and an id",
                &payer.chain,
            )),
            None => Ok(()),
        }
    }

    fn lint_budget(&self, index: usize, budget: &Budget) -> Result<(), Flaw> {
        let flaw = |member: &str, problem: &str| {
            Err(Flaw::new(format!("/budgets/{index}/{member}"), problem.into()))
        };
        let cap = budget.cap(index, Time::default(), &[])?;
        if budget.agent_id != EVERY_AGENT && self.agent_named(&budget.agent_id).is_none() {
            return flaw(
                "agent_id",
                &format!("the budget is for \"{}\", who is not among the agents", budget.agent_id),
            );
        }
        if budget.has_soft_cap() && cap.soft_usd.is_none_or(|soft| soft > cap.usd) {
            return flaw("soft_cap_usd", "a soft cap is a decimal number, and no larger than cap_usd");
        }
        if budget.window.is_some() && budget.scope != Scope::Rolling {
            return flaw("window", "only a rolling budget has a window");
        }
        let Some(key) = &budget.scope_key else { return Ok(()) };
        if budget.scope != Scope::PerProvider {
            return flaw("scope_key", "only a per_provider budget has a scope_key");
        }
        let is_id = self.providers.iter().any(|provider| provider.id == *key);
        let is_unlisted_origin = provider_address(key).is_ok_and(|address| {
            address.origin().to_string() == *key && self.provider_of(&address).is_none()
        });
        if !is_id && !is_unlisted_origin {
            let problem = "is neither a listed provider's id nor an unlisted one's origin, such as https://shop.example";
            return flaw("scope_key", &format!("\"{key}\" {problem}"));
        }
        match self.uncapped_provider_at(key, &budget.agent_id) {
            Some(id) => flaw(
                "scope_key",
                &format!(
                    "this cap does not count the listed provider \"{id}\" at {key}. Give that one a cap of its own"
                ),
            ),
            None => Ok(()),
        }
    }

    /// The id of a listed provider at this origin that the agent could pay without any cap per provider.
    fn uncapped_provider_at(&self, origin: &str, agent: &str) -> Option<&str> {
        let has_cap = |id: &str| {
            self.budgets.iter().any(|budget| {
                budget.scope == Scope::PerProvider
                    && [agent, EVERY_AGENT].contains(&&*budget.agent_id)
                    && budget.scope_key.as_deref().is_none_or(|key| key == id)
            })
        };
        let there = self.provider_addresses().filter(|(_, address)| address.origin().to_string() == origin);
        let payable = there.map(|(provider, _)| provider).filter(|it| it.status != ProviderStatus::Denied);
        payable.map(|provider| &*provider.id).find(|id| !has_cap(id))
    }
}
