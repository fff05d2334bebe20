//! Whether the policy judged the real payment. Rules see the provider, the amount and the expected recipient,
//! while the money follows the endpoint and its x402 challenge. Paths in the faults are those of the request.

use super::{
    Rules,
    asset::{Asset, is_dollar_token},
    chain::Chain,
    expression::{Expression, Value},
    request::Challenge,
    review::Review,
    terms::units_and_dollars,
    url::{WebAddress, continues, host_of, with_dots_resolved},
};
use crate::check::{Fault, Requirement};

const NO_HOST: Requirement = Requirement(
    "replay.provider_without_host",
    "The request's provider address names no plain host, so the policy cannot tell which provider it is.",
);
const OTHER_ENDPOINT: Requirement = Requirement(
    "replay.endpoint_mismatch",
    "The payment goes to another web address than the provider that the policy judged.",
);
const AMBIGUOUS_ENDPOINT: Requirement = Requirement(
    OTHER_ENDPOINT.0,
    "Some servers would read this web address as that of another provider than the one that the policy judged.",
);
const AMBIGUOUS_PATH: Requirement = Requirement(
    OTHER_ENDPOINT.0,
    "Some servers would read this web address as another than the one that the policy judged.",
);
const OTHER_CHALLENGE: Requirement = Requirement(
    "replay.challenge_mismatch",
    "The provider's x402 challenge asks for another payment than the one that the policy judged.",
);

impl Review<'_> {
    pub fn require_real_payment(&self) -> Result<(), Fault> {
        match self.rules {
            Rules::Reference => self.require_endpoint_along_provider()?,
            Rules::Ours => self.require_one_provider()?,
        }
        self.request.x402_payload.as_ref().map_or(Ok(()), |challenge| self.require_judged(challenge))
    }

    /// A challenge whose amount the policy could not judge, because its token has no price.
    pub fn unpriced_challenge(&self) -> Option<&Challenge> {
        let is_unpriced = || !is_dollar_token(&self.request.token) && self.priced_asset().is_none();
        self.request.x402_payload.as_ref().filter(|_| is_unpriced())
    }

    fn priced_asset(&self) -> Option<Asset> {
        let assets = self.policy.assets_on(&Chain::of(&self.request.chain));
        assets.into_iter().find(|asset| asset.symbol == *self.request.token)
    }

    fn require_endpoint_along_provider(&self) -> Result<(), Fault> {
        let provider_url = &*self.request.provider_url;
        NO_HOST.require(
            host_of(provider_url).is_some(),
            "/provider_url",
            "a URL with a host",
            provider_url,
        )?;
        let Some(endpoint) = self.request.to.endpoint.as_deref() else { return Ok(()) };
        for base in [provider_url].into_iter().chain(self.provider.map(|listed| &*listed.url)) {
            let stays = continues(endpoint, base)
                && continues(&with_dots_resolved(endpoint), &with_dots_resolved(base));
            OTHER_ENDPOINT.require(
                stays,
                "/destination/url",
                &format!("an address under {base}"),
                endpoint,
            )?;
        }
        Ok(())
    }

    fn require_one_provider(&self) -> Result<(), Fault> {
        let stated = &*self.request.provider_url;
        let base = WebAddress::parse(stated)
            .ok_or_else(|| NO_HOST.broken("/provider_url", "a plain URL", stated))?;
        let address = self.address.as_ref().filter(|address| address.is_under(&base));
        let expected = format!("an address under {stated}");
        let address =
            address.ok_or_else(|| OTHER_ENDPOINT.broken(self.url_path(), &expected, self.request.url()))?;
        self.require_same_provider(address, WebAddress::leniently)
    }

    fn url_path(&self) -> &'static str {
        if self.request.to.endpoint.is_some() { "/destination/url" } else { "/provider_url" }
    }

    /// The provider that was judged must still be the closest when every address is `read` in another way.
    fn require_same_provider(
        &self,
        address: &WebAddress,
        read: fn(&WebAddress) -> WebAddress,
    ) -> Result<(), Fault> {
        let address = read(address);
        let depth_above =
            |base: WebAddress| Some(read(&base)).filter(|it| address.is_under(it)).map(|it| it.depth());
        let deepest = self.policy.provider_addresses().filter_map(|(_, base)| depth_above(base)).max();
        let judged = self.provider.and(self.provider_address()).map(depth_above);
        let expected = "the address as the policy spells its provider";
        AMBIGUOUS_ENDPOINT.require(judged == deepest.map(Some), self.url_path(), expected, self.request.url())
    }

    /// An issuer asks this too, so that no respelling of an address gets past an entry, a rule or a cap that names it.
    pub fn require_one_reading(&self) -> Result<(), Fault> {
        let Some(address) = &self.address else { return Ok(()) };
        let lenient = address.in_any_scheme();
        let is_unclear =
            |base: &WebAddress| address.is_under(base) != lenient.is_under(&base.in_any_scheme());
        let rules = self.policy.rules.iter();
        let expressions: Vec<_> = rules.filter_map(|rule| Expression::parse(&rule.when).ok()).collect();
        let literals = expressions.iter().flat_map(Expression::literal_tests);
        let in_rules = literals.filter_map(|test| {
            if let Value::Text(text) = test.literal { WebAddress::parse(text) } else { None }
        });
        let scope_keys = self.policy.budgets.iter().filter_map(|budget| budget.scope_key.as_deref());
        let unclear = in_rules.chain(scope_keys.filter_map(WebAddress::parse)).find(is_unclear);
        let named = unclear.as_ref().map_or_default(|named| format!(" ({named})"));
        let expected = format!("the address as the policy spells it{named}");
        let holds = !address.hides_a_step_up() && unclear.is_none();
        AMBIGUOUS_PATH.require(holds, self.url_path(), &expected, self.request.url())?;
        self.require_same_provider(address, WebAddress::in_any_scheme)
    }

    /// An issuer asks this too. Replay does not, since the format puts no rule on a challenge's address.
    pub fn require_own_challenge(&self) -> Result<(), Fault> {
        let Some(challenge) = &self.request.x402_payload else { return Ok(()) };
        let provider = |url: &str| {
            let address = WebAddress::parse(url)?;
            let id = |address: &WebAddress| self.policy.provider_of(address).map(|provider| &provider.id);
            Some((address.origin(), id(&address), id(&address.leniently())))
        };
        let judged = self.request.url();
        let asking = &*challenge.challenge_url;
        let expected = format!("an address of the provider of {judged}");
        OTHER_CHALLENGE.require(
            provider(judged) == provider(asking),
            "/x402_payload/challenge_url",
            &expected,
            asking,
        )
    }

    fn require_judged(&self, challenge: &Challenge) -> Result<(), Fault> {
        let request = self.request;
        let is_same_chain = match self.rules {
            Rules::Reference => *request.chain == *challenge.chain,
            Rules::Ours => Chain::of(&request.chain) == Chain::of(&challenge.chain),
        };
        OTHER_CHALLENGE.require(is_same_chain, "/x402_payload/chain", &request.chain, &challenge.chain)?;
        let recipient =
            request.to.recipient.map_or("a recipient that the request names".into(), |it| it.to_string());
        OTHER_CHALLENGE.same("/x402_payload/recipient", &recipient, &challenge.recipient.to_string())?;
        let is_same_token = request.token.eq_ignore_ascii_case(&challenge.asset);
        OTHER_CHALLENGE.require(is_same_token, "/x402_payload/asset", &request.token, &challenge.asset)?;

        let is_dollars = is_dollar_token(&request.token);
        match self.priced_asset() {
            Some(asset) if self.rules == Rules::Ours || !is_dollars => {
                units_and_dollars(&asset, request).map(drop)
            }
            _ => {
                let asks_more = is_dollars && request.amount.value.is_less_than(&challenge.amount);
                let expected = format!("at most {}", &*request.amount.value);
                OTHER_CHALLENGE.require(!asks_more, "/x402_payload/amount", &expected, &challenge.amount)
            }
        }
    }
}
