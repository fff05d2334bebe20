//! A signer's key from an ENS name's text record, read through the Universal Resolver (ENSIP-23).

use alloy_ens::{namehash, try_dns_encode};
use alloy_primitives::Address;
use alloy_sol_types::{SolCall, SolError, sol};
use anyhow::{Context, Result, bail, ensure};
use capsule_verifier::Key;

use super::{Called, Node};

const KEY_RECORDS: [&str; 2] = ["sbo3l:pubkey", "sbo3l:pubkey_ed25519"];
/// ENS cannot list a name's records, so these are asked for one by one.
const OTHER_RECORDS: [&str; 8] = [
    "sbo3l:agent_id",
    "sbo3l:endpoint",
    "sbo3l:policy_hash",
    "sbo3l:audit_root",
    "sbo3l:proof_uri",
    "sbo3l:capability",
    "url",
    "description",
];

sol! {
    function resolve(bytes name, bytes data) returns (bytes result, address resolver);
    function text(bytes32 node, string key) returns (string);
    error ResolverNotFound(bytes name);
    error ResolverNotContract(bytes name, address resolver);
    error UnsupportedResolverProfile(bytes4 selector);
}

/// Only ASCII names: others need ENSIP-15's tables, and can pass for names that they are not.
pub fn normalise(name: &str) -> Result<String> {
    let name = name.trim().to_ascii_lowercase();
    let is_label = |label: &str| {
        !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    ensure!(
        name.contains('.') && name.split('.').all(is_label),
        "\"{name}\" is not an ENS name of ASCII letters, digits and hyphens"
    );
    Ok(name)
}

/// The key, and the id of the chain that it was read on.
pub fn signer_key(node: &Node, resolver: Address, name: &str) -> Result<(Key, u64)> {
    let chain = node.chain_id()?;
    for record in KEY_RECORDS {
        if let Some(text) = text_record(node, resolver, name, record)? {
            let key = text.parse().ok().filter(|key| matches!(key, Key::Ed25519(_)));
            let key =
                key.with_context(|| format!("the {record} record of {name} is not an Ed25519 public key"))?;
            return Ok((key, chain));
        }
    }
    let mut present = vec![];
    for record in OTHER_RECORDS {
        present.extend(text_record(node, resolver, name, record)?.map(|_| record));
    }
    let others = match present.is_empty() {
        true => "It has none of the other usual records either".into(),
        false => format!("It does have {}", present.join(", ")),
    };
    bail!("{name} has no {} text record. {others}. Ask its owner for the key", KEY_RECORDS.join(" or "))
}

fn text_record(node: &Node, resolver: Address, name: &str, record: &str) -> Result<Option<String>> {
    let chain = node.chain_id()?;
    let question = textCall { node: namehash(name), key: record.into() };
    let call = resolveCall { name: try_dns_encode(name)?.into(), data: question.abi_encode().into() };
    let refusal = match node.call_with_gateways(resolver, &call)? {
        Called::Returned(answer) => {
            return Ok(textCall::abi_decode_returns(&answer.result)
                .ok()
                .filter(|text| !text.trim().is_empty()));
        }
        Called::Nothing => bail!("there is no Universal Resolver at {resolver} on chain {chain}"),
        Called::Reverted(data) => data.first_chunk().copied(),
    };
    match refusal {
        Some(UnsupportedResolverProfile::SELECTOR) => Ok(None),
        Some(ResolverNotFound::SELECTOR | ResolverNotContract::SELECTOR) => {
            bail!("{name} has no resolver on chain {chain}")
        }
        _ => bail!("the resolver of {name} would not give its {record} record. Nothing has changed"),
    }
}
