//! What a transaction moved, as its receipt shows it.

use std::collections::HashMap;

use alloy_primitives::{Address as Account, B256, Bytes, U64, U256};
use alloy_sol_types::{SolEvent, sol};
use anyhow::{Result, ensure};
use capsule_verifier::{Address, Terms, Time, Transfer as Paid, internals::Units};
use serde::Deserialize;
use serde_json::json;

use super::{Node, blocks::time_of_block};

sol! {
    event Transfer(address indexed from, address indexed to, uint256 value);
    event AuthorizationUsed(address indexed authorizer, bytes32 indexed nonce);
}

/// How far the node has seen a transaction come.
pub enum Seen<T> {
    Unknown,
    Waiting,
    Mined(T),
}

pub(super) struct Mined {
    pub block: u64,
    pub time: Time,
    pub status: Option<u64>,
    /// Everything that moved, in tokens and in the chain's own coin.
    pub transfers: Vec<Found>,
}

/// A transfer, and the nonce of the EIP-3009 authorisation that made it.
#[derive(Clone)]
pub struct Found {
    pub transfer: Paid,
    pub nonce: Option<B256>,
}

impl Found {
    pub fn is_in_asset_of(&self, terms: &Terms) -> bool {
        self.transfer.token_contract == terms.asset.parse().ok()
    }

    /// Where no wallet is known, any could be the payer. That keeps a payment from failing, and confirms none.
    pub fn may_be_from(&self, wallets: &[Address]) -> bool {
        wallets.is_empty() || self.transfer.paid_from.is_some_and(|wallet| wallets.contains(&wallet))
    }
}

#[derive(Deserialize)]
struct Transaction {
    from: Account,
    to: Option<Account>,
    value: U256,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Receipt {
    transaction_hash: B256,
    block_number: Option<U64>,
    status: Option<U64>,
    #[serde(default)]
    logs: Vec<Log>,
}

#[derive(Deserialize)]
struct Log {
    address: Account,
    topics: Vec<B256>,
    data: Bytes,
}

pub(super) fn fetch(node: &Node, hash: B256) -> Result<Seen<Mined>> {
    let Some(transaction) = node.ask::<Option<Transaction>>("eth_getTransactionByHash", json!([hash]))?
    else {
        return Ok(Seen::Unknown);
    };
    let receipt: Option<Receipt> = node.ask("eth_getTransactionReceipt", json!([hash]))?;
    let Some(receipt @ Receipt { block_number: Some(block), .. }) = receipt else { return Ok(Seen::Waiting) };
    ensure!(receipt.transaction_hash == hash, "the node answered about another transaction");
    let status = receipt.status.map(|status| status.to());
    let transfers = if status == Some(0) { vec![] } else { transfers(&transaction, &receipt.logs) };
    Ok(Seen::Mined(Mined { block: block.to(), time: time_of_block(node, block.to())?, status, transfers }))
}

fn transfers(transaction: &Transaction, logs: &[Log]) -> Vec<Found> {
    let address = |account: Account| Address(account.into_array());
    let paid = |from, to, units| Paid {
        paid_from: Some(address(from)),
        paid_to: address(to),
        units_paid: Units(units),
        token_contract: None,
        token_symbol: None,
        token_decimals: None,
        transfer_log: None,
    };
    let nonces = nonces_by_place(logs);
    let in_tokens = token_transfers(logs).map(|(place, token, event)| Found {
        transfer: Paid {
            token_contract: Some(address(token)),
            transfer_log: Some(place),
            ..paid(event.from, event.to, event.value)
        },
        nonce: nonces.get(&place).copied(),
    });
    let in_coin = transaction.to.filter(|_| !transaction.value.is_zero());
    let in_coin =
        in_coin.map(|to| Found { transfer: paid(transaction.from, to, transaction.value), nonce: None });
    in_tokens.chain(in_coin).filter(|it| it.transfer.paid_from != Some(it.transfer.paid_to)).collect()
}

/// Each with its place among the logs, and its token.
fn token_transfers(logs: &[Log]) -> impl Iterator<Item = (u64, Account, Transfer)> {
    // An ERC-721 transfer has the same name, and a fourth topic.
    (0..).zip(logs).filter(|(_, log)| log.topics.len() == 3).filter_map(|(place, log)| {
        let event = Transfer::decode_raw_log(&log.topics, &log.data).ok()?;
        // Anyone can move nothing out of any wallet.
        (!event.value.is_zero()).then_some((place, log.address, event))
    })
}

/// What one token logs of one wallet, by place.
#[derive(Default)]
struct Doings {
    used: Vec<(u64, B256)>,
    sent: Vec<u64>,
}

/// The nonce of each authorised transfer, by the transfer's place.
fn nonces_by_place(logs: &[Log]) -> HashMap<u64, B256> {
    let mut doings: HashMap<(Account, Account), Doings> = HashMap::new();
    for (place, token, event) in token_transfers(logs) {
        doings.entry((token, event.from)).or_default().sent.push(place);
    }
    for (place, log) in (0..).zip(logs) {
        if let Ok(used) = AuthorizationUsed::decode_raw_log(&log.topics, &log.data) {
            doings.entry((log.address, used.authorizer)).or_default().used.push((place, used.nonce));
        }
    }
    doings.into_values().flat_map(Doings::paired).collect()
}

impl Doings {
    /// Tokens log an authorisation and its transfer in either order, so they are paired off if they are as many.
    /// Otherwise an authorised transfer is one that directly follows its `AuthorizationUsed`, as in USDC.
    fn paired(self) -> Vec<(u64, B256)> {
        let Self { used, sent } = self;
        if used.len() == sent.len() {
            return sent.into_iter().zip(used).map(|(place, (_, nonce))| (place, nonce)).collect();
        }
        let following = used.into_iter().map(|(place, nonce)| (place + 1, nonce));
        following.filter(|(place, _)| sent.binary_search(place).is_ok()).collect()
    }
}
