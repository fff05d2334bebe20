//! When a block was made, and which blocks can no longer be undone.

use alloy_primitives::U64;
use anyhow::{Context, Result};
use capsule_verifier::Time;
use serde::Deserialize;
use serde_json::json;

use super::Node;

#[derive(Deserialize)]
struct Block {
    number: U64,
    timestamp: U64,
}

pub(super) fn time_of_block(node: &Node, block: u64) -> Result<Time> {
    let block: Block = node.ask("eth_getBlockByNumber", json!([U64::from(block), false]))?;
    Time::from_unix_seconds(block.timestamp.to()).context("the block's time is out of range")
}

pub(super) fn last_settled_block(node: &Node, confirmations: Option<u64>) -> Result<Option<u64>> {
    let Some(depth) = confirmations else {
        let finalized = node.ask::<Option<Block>>("eth_getBlockByNumber", json!(["finalized", false]));
        let finalized = finalized
            .context("cannot learn the finalized block. If this chain has none, give --confirmations N")?;
        return Ok(finalized.map(|block| block.number.to()));
    };
    Ok(node.number("eth_blockNumber")?.saturating_add(1).checked_sub(depth))
}
