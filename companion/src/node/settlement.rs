//! What a node says of a payment's transaction.

use std::{cmp::Reverse, collections::BTreeMap};

use alloy_primitives::{Address, B256, Bytes, U64, U256};
use alloy_sol_types::{SolEvent, sol};
use anyhow::{Context, Result, bail, ensure};
use capsule_verifier::{Time, Transfer as Paid, issue::Booked, text::clip};
use serde::Deserialize;
use serde_json::json;

use super::Node;

/// A block may seem this many seconds older than the decision, for the clocks' sake.
const CLOCK_SKEW: i32 = 15 * 60;
/// Each token costs two calls, and a transaction can pay in any number.
const MOST_TOKENS: usize = 8;
const COIN_DECIMALS: u32 = 18;

sol! {
    event Transfer(address indexed from, address indexed to, uint256 value);
    function symbol() returns (string);
    function decimals() returns (uint8);
}

pub enum Settlement {
    /// Why not yet.
    Unsettled(String),
    Reverted {
        block: u64,
    },
    /// The transfers that could be this payment, the likeliest first.
    Paid {
        block: u64,
        transfers: Vec<Paid>,
    },
}

#[derive(Deserialize)]
struct Transaction {
    from: Address,
    to: Option<Address>,
    value: U256,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Receipt {
    transaction_hash: B256,
    block_number: U64,
    status: U64,
    logs: Vec<Log>,
}

#[derive(Deserialize)]
struct Log {
    address: Address,
    topics: Vec<B256>,
    data: Bytes,
}

#[derive(Deserialize)]
struct Block {
    timestamp: U64,
}

pub fn look_up(node: &Node, hash: B256, chain: u64, depth: u64, booked: &Booked) -> Result<Settlement> {
    let actual = node.number("eth_chainId")?;
    ensure!(
        actual == chain,
        "the node is on chain {actual}, but the request is for {} (chain {chain})",
        booked.request.chain()
    );
    let transaction: Option<Transaction> = node.ask("eth_getTransactionByHash", json!([hash]))?;
    let transaction = transaction
        .with_context(|| format!("the node does not know the transaction {hash}. Nothing has changed"))?;
    let Some(receipt) = node.ask::<Option<Receipt>>("eth_getTransactionReceipt", json!([hash]))? else {
        return Ok(Settlement::Unsettled("the transaction is in no block so far".into()));
    };
    ensure!(
        receipt.transaction_hash == hash,
        "the node answered about another transaction. Nothing has changed"
    );
    let block: u64 = receipt.block_number.to();
    let mined =
        node.ask::<Block>("eth_getBlockByNumber", json!([receipt.block_number, false]))?.timestamp.to();
    let mined = Time::from_unix_seconds(mined).context("the block's time is out of range")?;
    let is_later = mined >= booked.payment.time.plus_seconds(-CLOCK_SKEW);
    ensure!(is_later, "the transaction is from {}, before this payment was allowed", mined.readable());

    let settlement = match receipt.status == U64::from(1) {
        true => Settlement::Paid { block, transfers: transfers(node, &transaction, &receipt, booked)? },
        false => Settlement::Reverted { block },
    };
    // A revert can be reorganised away too, and `failed` is final.
    let confirmations = node.number("eth_blockNumber")?.saturating_add(1).saturating_sub(block);
    let shallow = format!("the transaction has {confirmations} of {depth} confirmations");
    Ok(if confirmations < depth { Settlement::Unsettled(shallow) } else { settlement })
}

fn transfers(
    node: &Node,
    transaction: &Transaction,
    receipt: &Receipt,
    booked: &Booked,
) -> Result<Vec<Paid>> {
    let payee = booked.request.payee();
    let recipient: Address = payee
        .parse()
        .ok()
        .context("the request names no recipient's address, so no transfer can confirm it")?;
    let paid = |units: U256| Paid {
        paid_to: payee.clone(),
        units_paid: units.to_string(),
        token_contract: None,
        token_symbol: None,
        token_decimals: Some(COIN_DECIMALS),
        transfer_log: None,
    };
    let (mut found, mut tokens) = (vec![], BTreeMap::new());
    for (place, log) in (0..).zip(&receipt.logs) {
        // An ERC-721 transfer has the same name, and a fourth topic.
        let Some(event) =
            Transfer::decode_raw_log(&log.topics, &log.data).ok().filter(|_| log.topics.len() == 3)
        else {
            continue;
        };
        if event.to != recipient || event.from == recipient {
            continue;
        }
        if !tokens.contains_key(&log.address) {
            ensure!(
                tokens.len() < MOST_TOKENS,
                "the transaction pays {payee} in more than {MOST_TOKENS} tokens"
            );
            let symbol = node.call(log.address, &symbolCall)?.value().map(|symbol| clip(&symbol, 32));
            tokens
                .insert(log.address, (symbol, node.call(log.address, &decimalsCall)?.value().map(u32::from)));
        }
        let (token_symbol, token_decimals) = tokens[&log.address].clone();
        let token_contract = Some(format!("{:#x}", log.address));
        found.push((
            event.value,
            Paid {
                token_contract,
                token_symbol,
                token_decimals,
                transfer_log: Some(place),
                ..paid(event.value)
            },
        ));
    }
    if transaction.to == Some(recipient) && transaction.from != recipient && !transaction.value.is_zero() {
        found.push((transaction.value, paid(transaction.value)));
    }
    // In a batch, the largest fitting transfer leaves the smaller ones to smaller payments.
    found.sort_by_key(|(units, paid)| (paid.token_symbol != booked.payment.token, Reverse(*units)));
    let accepts = |units: U256, paid: &Paid| {
        booked.request.accepts(&Paid { units_paid: units.to_string(), ..paid.clone() })
    };
    // Beside a transfer of too much, only the exact amount counts, so that dust cannot cover an overpayment.
    let is_overpaid = found.iter().any(|(units, paid)| {
        *units > U256::ONE && accepts(*units, paid).is_err() && accepts(U256::ONE, paid).is_ok()
    });
    let (fitting, others): (Vec<_>, Vec<_>) = found.into_iter().partition(|(units, paid)| {
        accepts(*units, paid).is_ok()
            && (!is_overpaid || accepts(units.saturating_add(U256::ONE), paid).is_err())
    });
    if fitting.is_empty() {
        others
            .iter()
            .try_for_each(|(units, paid)| accepts(*units, paid))
            .context("the transaction is not the authorised payment")?;
        bail!("the transaction pays nothing to the authorised recipient {payee}");
    }
    Ok(fitting.into_iter().map(|(_, paid)| paid).collect())
}
