//! Whether the policy judged the real payment. Rules see `provider_url`, the amount and the expected
//! recipient, while the money follows the endpoint and its x402 challenge.

use super::{Policy, engine::Flaw};
use crate::{
    check::{Fault, Rule},
    request::{Request, continues, has_plain_origin, host_of},
};

const NO_HOST: Rule = Rule(
    "replay.provider_without_host",
    "The request's provider address names no host, so it would match any provider in the policy.",
);
const OTHER_ENDPOINT: Rule = Rule(
    "replay.endpoint_mismatch",
    "The payment goes to another web address than the provider that the policy judged.",
);
const OTHER_CHALLENGE: Rule = Rule(
    "replay.challenge_mismatch",
    "The provider's x402 challenge asks for another payment than the one that the policy judged.",
);

impl Policy {
    /// For issuing alone. Under another spelling, a listed provider would escape its status and its cap.
    pub(crate) fn require_plain_provider(&self, request: &Request) -> Result<(), Flaw> {
        if self.provider(request).is_some() || has_plain_origin(&request.provider_url) {
            return Ok(());
        }
        let problem = "write the scheme and host in lower case, with no user, default port or final dot";
        Err(Flaw::new("/provider_url".into(), problem.into()))
    }

    /// Paths in the fault are those of the request.
    pub(crate) fn require_real_payment(&self, request: &Request) -> Result<(), Fault> {
        let provider_url = &*request.provider_url;
        NO_HOST.require(
            host_of(provider_url).is_some(),
            "/provider_url",
            "a URL with a host",
            provider_url,
        )?;
        if let Some(endpoint) = request.to.endpoint.as_deref() {
            for base in [provider_url].into_iter().chain(self.provider(request).map(|listed| &*listed.url)) {
                let expected = format!("an address under {base}");
                OTHER_ENDPOINT.require(continues(endpoint, base), "/destination/url", &expected, endpoint)?;
            }
        }
        let Some(challenge) = &request.x402_payload else { return Ok(()) };
        OTHER_CHALLENGE.same("/x402_payload/chain", &request.chain, &challenge.chain)?;
        let recipient = request.to.recipient.as_deref().unwrap_or("a recipient that the request names");
        for (path, judged, asked) in [
            ("/x402_payload/recipient", recipient, &*challenge.recipient),
            ("/x402_payload/asset", &request.token, &challenge.asset),
        ] {
            OTHER_CHALLENGE.require(judged.eq_ignore_ascii_case(asked), path, judged, asked)?;
        }
        let asks_more = *request.token == *"USDC" && challenge.amount.exceeds(&request.amount.value);
        let expected = format!("at most {}", &*request.amount.value);
        OTHER_CHALLENGE.require(!asks_more, "/x402_payload/amount", &expected, &challenge.amount)
    }
}
