//! What a node says of an EIP-3009 authorisation. No transaction's hash is needed to ask.

use alloy_primitives::{Address as Account, B256, U64};
use alloy_sol_types::{SolEvent, sol};
use anyhow::{Result, bail};
use capsule_verifier::{Address, Terms, Time};
use serde::Deserialize;
use serde_json::json;

use super::{
    Node,
    blocks::{last_settled_block, time_of_block},
    settlement::{CLOCK_SKEW, require_chain},
    transaction::AuthorizationUsed,
};

/// Public nodes refuse to search more blocks than this at once.
const BLOCKS_A_SEARCH: u64 = 500;

sol! {
    event AuthorizationCanceled(address indexed authorizer, bytes32 indexed nonce);
    function authorizationState(address authorizer, bytes32 nonce) returns (bool);
}

pub struct Awaited<'a> {
    pub chain: u64,
    pub terms: &'a Terms,
    pub payer: Address,
    pub nonce: B256,
    pub allowed_at: Time,
    /// No signature that is known, or that may yet be made, lasts beyond this.
    pub valid_before: Time,
    pub confirmations: Option<u64>,
}

pub enum Fate {
    /// It can still be used, or the block that says otherwise is not final.
    Open,
    /// The contract takes no EIP-3009 authorisations.
    NoSuchToken,
    UsedIn(B256),
    CancelledIn {
        block: u64,
    },
    /// It was unused at this final block, which is past its end.
    Lapsed {
        block: u64,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Log {
    address: Account,
    topics: Vec<B256>,
    block_number: U64,
    transaction_hash: B256,
}

pub fn look_up(node: &Node, awaited: &Awaited<'_>) -> Result<Fate> {
    require_chain(node, awaited.chain, awaited.terms)?;
    let token: Account = awaited.terms.asset.parse()?;
    let settled = last_settled_block(node, awaited.confirmations)?;
    // By number, because behind one URL "latest" may come from a node that lags behind the final block.
    let latest = node.number("eth_blockNumber")?.max(settled.unwrap_or_default());
    let state = authorizationStateCall { authorizer: awaited.payer.0.into(), nonce: awaited.nonce };
    let Some(is_spent) = node.call_at(json!(U64::from(latest)), token, &state)?.value() else {
        return Ok(Fate::NoSuchToken);
    };
    if !is_spent {
        return Ok(match settled {
            Some(block) if time_of_block(node, block)? >= awaited.valid_before => Fate::Lapsed { block },
            _ => Fate::Open,
        });
    }
    let log = find_log(node, token, awaited, latest)?;
    let block = log.block_number.to();
    Ok(match log.topics.first() {
        Some(&AuthorizationUsed::SIGNATURE_HASH) => Fate::UsedIn(log.transaction_hash),
        _ if Some(block) <= settled => Fate::CancelledIn { block },
        _ => Fate::Open,
    })
}

/// The search starts at the decision, which a use usually follows within seconds.
fn find_log(node: &Node, token: Account, awaited: &Awaited<'_>, latest: u64) -> Result<Log> {
    let kinds = [AuthorizationUsed::SIGNATURE_HASH, AuthorizationCanceled::SIGNATURE_HASH];
    let payer = Account::from(awaited.payer.0).into_word();
    let is_wanted = |log: &Log| {
        log.address == token && kinds.iter().any(|kind| log.topics == [*kind, payer, awaited.nonce])
    };
    let start = first_block_from(node, awaited.allowed_at.plus_seconds(-CLOCK_SKEW), latest)?;
    for from in (start.saturating_sub(BLOCKS_A_SEARCH)..=latest).step_by(BLOCKS_A_SEARCH as usize) {
        let filter = json!({
            "address": token,
            "topics": [kinds, payer, awaited.nonce],
            "fromBlock": U64::from(from),
            "toBlock": U64::from(latest.min(from + BLOCKS_A_SEARCH - 1)),
        });
        if let Some(log) = node.ask::<Vec<Log>>("eth_getLogs", json!([filter]))?.into_iter().find(is_wanted) {
            return Ok(log);
        }
    }
    bail!("the authorisation is spent, but the node has no log of that. Ask another node, or give --tx HASH")
}

fn first_block_from(node: &Node, time: Time, latest: u64) -> Result<u64> {
    let mut low = 0;
    let mut high = latest;
    while high - low > BLOCKS_A_SEARCH {
        let middle = low.midpoint(high);
        if time_of_block(node, middle)? < time { low = middle } else { high = middle }
    }
    Ok(low)
}
