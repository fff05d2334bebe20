//! CCIP-read (EIP-3668): a contract that keeps its data elsewhere names a gateway, and then checks that gateway's answer.

use alloy_primitives::{Address, Bytes};
use alloy_sol_types::{SolCall, SolError, SolValue, sol};
use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::json;

use super::{Called, Node};

const MOST_LOOKUPS: usize = 4;
const MOST_GATEWAYS: usize = 4;

sol! {
    error OffchainLookup(address sender, string[] urls, bytes callData, bytes4 callback, bytes extraData);
}

#[derive(Deserialize)]
struct Answer {
    data: Bytes,
}

impl Node {
    /// Calls a contract, and fetches whatever it asks for from its gateways.
    pub fn call_with_gateways<C: SolCall>(&self, contract: Address, call: &C) -> Result<Called<C::Return>> {
        let mut input = call.abi_encode();
        for _ in 0..=MOST_LOOKUPS {
            let called = self.call_with::<C>(json!("latest"), contract, input)?;
            let Called::Reverted(data) = &called else { return Ok(called) };
            let Ok(lookup) = OffchainLookup::abi_decode(data) else { return Ok(called) };
            ensure!(
                lookup.sender == contract,
                "another contract than {contract} asked for an off-chain lookup"
            );
            let answer = self.ask_gateways(&lookup)?;
            input = [&lookup.callback[..], &(answer, lookup.extraData).abi_encode_params()].concat();
        }
        bail!("the name needs more than {MOST_LOOKUPS} off-chain lookups. Nothing has changed")
    }

    fn ask_gateways(&self, lookup: &OffchainLookup) -> Result<Bytes> {
        // A name's owner chooses these. Without TLS one could be any service on the user's own network.
        let allows_plain = self.url.starts_with("http://");
        let is_allowed =
            |url: &&String| url.starts_with("https://") || (allows_plain && self.is_on_its_host(url));
        let mut gateways = lookup.urls.iter().filter(is_allowed).take(MOST_GATEWAYS);
        gateways
            .find_map(|url| self.ask_gateway(url, lookup).ok())
            .context("the name's records are kept off-chain, and no https gateway for them answered. Nothing has changed")
    }

    /// For a test chain, whose gateway runs beside its node.
    fn is_on_its_host(&self, url: &str) -> bool {
        let host = |url: &str| url.parse::<ureq::http::Uri>().ok()?.host().map(String::from);
        host(&url.replace(['{', '}'], "")).is_some_and(|gateway| Some(gateway) == host(&self.url))
    }

    fn ask_gateway(&self, template: &str, lookup: &OffchainLookup) -> Result<Bytes, ureq::Error> {
        let sender = format!("{:#x}", lookup.sender);
        let url = template.replace("{sender}", &sender);
        let mut response = if url.contains("{data}") {
            self.agent.get(url.replace("{data}", &lookup.callData.to_string())).call()?
        } else {
            self.agent.post(url).send_json(json!({ "sender": sender, "data": lookup.callData }))?
        };
        Ok(response.body_mut().read_json::<Answer>()?.data)
    }
}
