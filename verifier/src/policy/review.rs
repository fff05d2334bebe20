//! One request before one policy: the policy's entries that it falls under.

use super::{
    Agent, Provider, ProviderStatus, Recipient, Rulebook, Rules,
    chain::Chain,
    request::PaymentRequest,
    url::{WebAddress, continues},
};

pub(crate) struct Review<'a> {
    pub policy: &'a Rulebook,
    pub request: &'a PaymentRequest,
    pub rules: Rules,
    pub(super) agent: Option<&'a Agent>,
    pub(super) provider: Option<&'a Provider>,
    pub(super) recipient: Option<&'a Recipient>,
    /// Where the request goes, if that is written plainly enough to tell.
    pub(super) address: Option<WebAddress>,
}

impl Rulebook {
    pub fn review<'a>(&'a self, request: &'a PaymentRequest, rules: Rules) -> Review<'a> {
        let address = WebAddress::parse(request.url());
        let provider = match rules {
            Rules::Reference => self.first_provider_along(&request.provider_url),
            Rules::Ours => address.as_ref().and_then(|address| self.provider_of(address)),
        };
        let agent = self.agent_named(&request.agent_id);
        Review {
            policy: self,
            request,
            rules,
            agent,
            provider,
            recipient: self.recipient(request, rules),
            address,
        }
    }

    fn first_provider_along(&self, url: &str) -> Option<&Provider> {
        // Trimmed once, and not again for each provider.
        let url = url.trim_end_matches('/');
        self.providers.iter().find(|provider| continues(url, &provider.url) || continues(&provider.url, url))
    }

    pub(super) fn provider_addresses(&self) -> impl Iterator<Item = (&Provider, WebAddress)> {
        self.providers.iter().filter_map(|provider| Some((provider, WebAddress::parse(&provider.url)?)))
    }

    /// The entry with this origin and the longest prefix of this path. Among equals, a denial counts.
    pub(super) fn provider_of(&self, address: &WebAddress) -> Option<&Provider> {
        let above = self.provider_addresses().filter(|(_, base)| address.is_under(base));
        above.max_by_key(|(it, base)| (base.depth(), it.status == ProviderStatus::Denied)).map(|(it, _)| it)
    }

    fn recipient(&self, request: &PaymentRequest, rules: Rules) -> Option<&Recipient> {
        let address = request.to.recipient?.to_string();
        let chain = Chain::of(&request.chain);
        let mut listed = self.recipients.iter().filter(|it| it.address.eq_ignore_ascii_case(&address));
        match rules {
            Rules::Reference => listed.find(|it| it.chain == *request.chain),
            Rules::Ours => listed.filter(|it| Chain::of(&it.chain) == chain).max_by_key(|it| it.status),
        }
    }
}

impl Review<'_> {
    /// The listed provider's address, or an unlisted one's origin.
    pub(super) fn provider_address(&self) -> Option<WebAddress> {
        let listed = self.provider.and_then(|provider| WebAddress::parse(&provider.url));
        listed.or_else(|| Some(self.address.as_ref()?.origin()))
    }

    /// The names under which spending with this provider adds up. A listed one has two, its id and its address,
    /// so that changing either reopens nothing.
    pub(super) fn provider_keys(&self) -> Vec<String> {
        let as_the_reference = (self.rules == Rules::Reference).then_some(&*self.request.provider_url);
        let name = self.provider.map(|provider| &*provider.id).or(as_the_reference).map(String::from);
        let mut keys: Vec<String> =
            name.into_iter().chain(self.provider_address().map(|it| it.to_string())).collect();
        keys.dedup();
        keys
    }
}
