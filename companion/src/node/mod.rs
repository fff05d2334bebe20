//! An Ethereum node, over JSON-RPC. It is only ever read from.
//!
//! Its URL often holds a secret, and both the HTTP client's errors and the node's own may repeat it.
//! So no text from either reaches a message.

pub mod authorization;
mod blocks;
pub mod ens;
mod offchain;
pub mod settlement;
pub mod transaction;

use std::{cell::OnceCell, thread::sleep, time::Duration};

use alloy_primitives::{Address, Bytes};
use alloy_sol_types::SolCall;
use anyhow::{Result, anyhow, bail, ensure};
use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use serde_json::{Value, json};
use ureq::tls::{RootCerts, TlsConfig};

const TIMEOUT: Duration = Duration::from_secs(15);
/// The pauses before each new try, when a node says that it is asked too often.
const PAUSES: [Duration; 3] = [Duration::from_millis(500), Duration::from_secs(1), Duration::from_secs(2)];

pub struct Node {
    agent: ureq::Agent,
    url: String,
    chain_id: OnceCell<u64>,
}

#[derive(Deserialize)]
struct Reply {
    /// Null is an answer, and no member is none.
    #[serde(default, deserialize_with = "present")]
    result: Option<Value>,
    error: Option<Refusal>,
}

fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

#[derive(Deserialize)]
struct Refusal {
    code: i64,
    #[serde(default)]
    message: String,
    #[serde(default)]
    data: Value,
}

/// What a contract answered.
pub enum Called<T> {
    Returned(T),
    /// With this data.
    Reverted(Bytes),
    /// There is no contract, or it does not have this function.
    Nothing,
}

impl Node {
    pub fn new(url: &str) -> Result<Self> {
        let url = url.trim();
        ensure!(
            url.starts_with("https://") || url.starts_with("http://"),
            "--rpc must be an http:// or https:// URL"
        );
        let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
        let config = ureq::Agent::config_builder()
            .timeout_global(Some(TIMEOUT))
            .max_redirects(0)
            .tls_config(tls)
            .build();
        Ok(Self { agent: config.into(), url: url.into(), chain_id: OnceCell::new() })
    }

    fn send(&self, method: &str, params: &Value) -> Result<Reply> {
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        let post = || self.agent.post(&self.url).send_json(&request);
        let mut response = post();
        for pause in PAUSES {
            if matches!(response, Err(ureq::Error::StatusCode(429))) {
                sleep(pause);
                response = post();
            }
        }
        let reply = response.and_then(|mut response| match response.status() {
            status if status.is_redirection() => Err(ureq::Error::StatusCode(status.as_u16())),
            _ => response.body_mut().read_json(),
        });
        reply.map_err(|error| {
            let what = match error {
                ureq::Error::Timeout(_) => format!("did not answer within {} seconds", TIMEOUT.as_secs()),
                ureq::Error::StatusCode(status @ 300..400) => {
                    format!("answered with a redirect (HTTP status {status}), which is not followed. Give its final URL")
                }
                ureq::Error::StatusCode(status) => format!("answered with HTTP status {status}"),
                ureq::Error::Json(_) => "did not answer in JSON-RPC".into(),
                ureq::Error::Io(error) if error.kind() == std::io::ErrorKind::InvalidData => {
                    "has a certificate that this system does not trust, or does not speak TLS".into()
                }
                ureq::Error::Io(error) => format!("cannot be reached ({})", error.kind()),
                _ => "cannot be reached".into(),
            };
            anyhow!("the node {what}")
        })
    }

    fn decode<T: DeserializeOwned>(method: &str, reply: Reply) -> Result<T> {
        if let Some(Refusal { code, .. }) = reply.error {
            bail!("the node refused {method} with the error code {code}");
        }
        let Some(result) = reply.result else { bail!("the node's answer to {method} has no result") };
        serde_json::from_value(result).map_err(|_| anyhow!("the node's answer to {method} is malformed"))
    }

    pub fn ask<T: DeserializeOwned>(&self, method: &str, params: Value) -> Result<T> {
        Self::decode(method, self.send(method, &params)?)
    }

    pub fn number(&self, method: &str) -> Result<u64> {
        Ok(self.ask::<alloy_primitives::U64>(method, json!([]))?.to())
    }

    pub fn chain_id(&self) -> Result<u64> {
        let id = self.chain_id.get().map_or_else(|| self.number("eth_chainId"), |id| Ok(*id))?;
        Ok(*self.chain_id.get_or_init(|| id))
    }

    pub fn call_at<C: SolCall>(
        &self,
        block: Value,
        contract: Address,
        call: &C,
    ) -> Result<Called<C::Return>> {
        self.call_with::<C>(block, contract, call.abi_encode())
    }

    /// Sends any input, and reads the answer as that of `C`.
    fn call_with<C: SolCall>(
        &self,
        block: Value,
        contract: Address,
        input: Vec<u8>,
    ) -> Result<Called<C::Return>> {
        let reply = self.send("eth_call", &json!([{ "to": contract, "data": Bytes::from(input) }, block]))?;
        if let Some(refusal) =
            reply.error.as_ref().filter(|refusal| refusal.code == 3 || refusal.message.contains("revert"))
        {
            return Ok(Called::Reverted(serde_json::from_value(refusal.data.clone()).unwrap_or_default()));
        }
        let returned: Bytes = Self::decode("eth_call", reply)?;
        Ok(C::abi_decode_returns(&returned).map_or(Called::Nothing, Called::Returned))
    }
}

impl<T> Called<T> {
    pub fn value(self) -> Option<T> {
        if let Self::Returned(value) = self { Some(value) } else { None }
    }
}
