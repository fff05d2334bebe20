//! The EVM chains that a request's `chain` can name.

/// A chain that the verifier knows.
#[derive(Debug, PartialEq)]
pub struct Chain {
    /// Its names in requests.
    names: &'static [&'static str],
    /// Its EIP-155 id.
    pub id: u64,
    explorer: &'static str,
}

const fn chain(names: &'static [&'static str], id: u64, explorer: &'static str) -> Chain {
    Chain { names, id, explorer }
}

static CHAINS: [Chain; 14] = [
    chain(&["ethereum", "mainnet"], 1, "etherscan.io"),
    chain(&["sepolia", "ethereum-sepolia"], 11_155_111, "sepolia.etherscan.io"),
    chain(&["base"], 8453, "basescan.org"),
    chain(&["base-sepolia"], 84_532, "sepolia.basescan.org"),
    chain(&["optimism", "op-mainnet"], 10, "optimistic.etherscan.io"),
    chain(&["optimism-sepolia", "op-sepolia"], 11_155_420, "sepolia-optimism.etherscan.io"),
    chain(&["arbitrum", "arbitrum-one"], 42_161, "arbiscan.io"),
    chain(&["arbitrum-sepolia"], 421_614, "sepolia.arbiscan.io"),
    chain(&["polygon"], 137, "polygonscan.com"),
    chain(&["polygon-amoy"], 80_002, "amoy.polygonscan.com"),
    chain(&["avalanche"], 43_114, "snowtrace.io"),
    chain(&["bsc", "bnb"], 56, "bscscan.com"),
    chain(&["gnosis"], 100, "gnosisscan.io"),
    chain(&["anvil", "hardhat", "foundry"], 31_337, ""),
];

impl Chain {
    /// The chain of this name. `_` stands for `-`.
    pub fn named(name: &str) -> Option<&'static Self> {
        let name = name.replace('_', "-");
        CHAINS.iter().find(|chain| chain.names.contains(&name.as_str()))
    }

    /// A transaction's page at the chain's block explorer.
    pub(crate) fn transaction_link(id: u64, hash: &str) -> Option<String> {
        let chain = CHAINS.iter().find(|chain| chain.id == id && !chain.explorer.is_empty())?;
        Some(format!("https://{}/tx/{hash}", chain.explorer))
    }
}
