//! A signer's key from an ENS name's text record.

use alloy_ens::namehash;
use alloy_primitives::Address;
use alloy_sol_types::{SolError, sol};
use anyhow::{Context, Result, bail, ensure};
use capsule_verifier::Key;

use super::{Called, Node};

const RECORDS: [&str; 2] = ["sbo3l:pubkey", "sbo3l:pubkey_ed25519"];
/// ENSIP-10: a resolver that answers for the names below its own.
const WILDCARD_INTERFACE: [u8; 4] = [0x90, 0x61, 0xb9, 0x23];

sol! {
    function resolver(bytes32 node) returns (address);
    function text(bytes32 node, string key) returns (string);
    function supportsInterface(bytes4 id) returns (bool);
    error OffchainLookup(address sender, string[] urls, bytes callData, bytes4 callback, bytes extraData);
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
pub fn signer_key(node: &Node, registry: Address, name: &str) -> Result<(Key, u64)> {
    let chain = node.chain_id()?;
    let off_chain = format!(
        "{name} resolves off-chain or through a wildcard resolver, which is not followed. Look up its {} record in \
         an ENS app, and keep it with `capsule trust add`",
        RECORDS[0]
    );
    let resolver_of = |name: &str| -> Result<Option<Address>> {
        let found = node.call(registry, &resolverCall { node: namehash(name) })?.value();
        Ok(Some(found.with_context(|| format!("there is no ENS registry at {registry} on chain {chain}"))?)
            .filter(|it| !it.is_zero()))
    };
    let is_wildcard = |resolver| -> Result<bool> {
        Ok(node.call(resolver, &supportsInterfaceCall { id: WILDCARD_INTERFACE.into() })?.value()
            == Some(true))
    };
    let Some(resolver) = resolver_of(name)? else {
        for (dot, _) in name.match_indices('.') {
            if let Some(inherited) = resolver_of(&name[dot + 1..])? {
                ensure!(!is_wildcard(inherited)?, off_chain);
                break;
            }
        }
        bail!("{name} has no resolver on chain {chain}");
    };
    for record in RECORDS {
        match node.call(resolver, &textCall { node: namehash(name), key: record.into() })? {
            Called::Returned(text) if !text.trim().is_empty() => {
                let key = text.parse().ok().filter(|key| matches!(key, Key::Ed25519(_)));
                return Ok((
                    key.with_context(|| {
                        format!("the {record} record of {name} is not an Ed25519 public key")
                    })?,
                    chain,
                ));
            }
            Called::Reverted(data) if data.starts_with(&OffchainLookup::SELECTOR) => bail!(off_chain),
            Called::Reverted(_) | Called::Nothing if is_wildcard(resolver)? => bail!(off_chain),
            _ => {}
        }
    }
    bail!("{name} has no {} or {} text record", RECORDS[0], RECORDS[1])
}
