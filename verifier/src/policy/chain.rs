//! The chains that a request can name, under each of their spellings, with Circle's USDC on them.

use std::fmt;

use crate::crypto::address::Address;

/// The chain of anvil and Hardhat.
const LOCAL_ID: u64 = 31_337;

/// Circle's earlier contracts call themselves "USD Coin".
const FIRST_USDC_CHAINS: [u64; 8] = [1, 10, 137, 8453, 42_161, 43_113, 43_114, 421_614];

struct Known {
    /// The first is the one that is signed.
    names: &'static [&'static str],
    id: u64,
    is_test: bool,
    usdc: &'static str,
    explorer: &'static str,
}

const fn main(names: &'static [&'static str], id: u64, usdc: &'static str, explorer: &'static str) -> Known {
    Known { names, id, is_test: false, usdc, explorer }
}

const fn test(names: &'static [&'static str], id: u64, usdc: &'static str, explorer: &'static str) -> Known {
    Known { is_test: true, ..main(names, id, usdc, explorer) }
}

/// Bridged tokens that call themselves USDC are left out. `e2e/chain.spec.js` holds the addresses to viem's list.
#[rustfmt::skip]
static KNOWN: [Known; 31] = [
    main(&["ethereum", "mainnet"], 1, "0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48", "etherscan.io"),
    test(&["sepolia", "ethereum-sepolia"], 11_155_111, "0x1c7D4B196Cb0C7B01d743Fbc6116a902379C7238", "sepolia.etherscan.io"),
    main(&["base"], 8453, "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913", "basescan.org"),
    test(&["base-sepolia"], 84_532, "0x036CbD53842c5426634e7929541eC2318f3dCF7e", "sepolia.basescan.org"),
    main(&["optimism", "op-mainnet"], 10, "0x0b2C639c533813f4Aa9D7837CAf62653d097Ff85", "optimistic.etherscan.io"),
    test(&["optimism-sepolia", "op-sepolia"], 11_155_420, "0x5fd84259d66Cd46123540766Be93DFE6D43130D7", "sepolia-optimism.etherscan.io"),
    main(&["arbitrum", "arbitrum-one"], 42_161, "0xaf88d065e77c8cC2239327C5EDb3A432268e5831", "arbiscan.io"),
    test(&["arbitrum-sepolia"], 421_614, "0x75faf114eafb1BDbe2F0316DF893fd58CE46AA4d", "sepolia.arbiscan.io"),
    main(&["polygon"], 137, "0x3c499c542cEF5E3811e1192ce70d8cC03d5c3359", "polygonscan.com"),
    test(&["polygon-amoy"], 80_002, "0x41E94Eb019C0762f9Bfcf9Fb1E58725BfB0e7582", "amoy.polygonscan.com"),
    main(&["avalanche"], 43_114, "0xB97EF9Ef8734C71904D8002F8b6Bc66Dd9c48a6E", "snowtrace.io"),
    test(&["avalanche-fuji"], 43_113, "0x5425890298aed601595a70AB815c96711a31Bc65", "testnet.snowtrace.io"),
    main(&["sei"], 1329, "0xe15fC38F6D8c56aF07bbCBe3BAf5708A2Bf42392", ""),
    test(&["sei-testnet"], 1328, "0x4fCF1784B31630811181f670Aea7A7bEF803eaED", ""),
    main(&["monad"], 143, "0x754704Bc059F8C67012fEd69BC8A327a5aafb603", ""),
    test(&["monad-testnet"], 10_143, "0x534b2f3A21130d7a60830c2Df862319e593943A3", ""),
    main(&["celo"], 42_220, "0xcebA9300f2b948710d2653dD7B07f33A8B32118C", "celoscan.io"),
    main(&["bsc", "bnb"], 56, "", "bscscan.com"),
    main(&["gnosis"], 100, "", "gnosisscan.io"),
    main(&["abstract"], 2741, "", ""),
    test(&["abstract-testnet"], 11_124, "", ""),
    main(&["iotex"], 4689, "", ""),
    main(&["peaq"], 3338, "", ""),
    main(&["story"], 1514, "", ""),
    main(&["educhain"], 41_923, "", ""),
    test(&["skale-base-sepolia"], 324_705_682, "", ""),
    main(&["megaeth"], 4326, "", ""),
    main(&["stable"], 988, "", ""),
    test(&["stable-testnet"], 2201, "", ""),
    main(&["flare"], 14, "", ""),
    test(&["anvil", "hardhat", "foundry"], LOCAL_ID, "", ""),
];

/// A chain, whichever way it was spelt. It prints as the one name that is signed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Chain {
    /// An Ethereum-like chain, by its EIP-155 id.
    Evm(u64),
    /// A chain of another kind, or a name that the verifier does not know.
    Other(String),
}

impl Chain {
    /// Reads `base`, `8453`, `eip155:8453` and the like. `_` stands for `-`.
    pub fn of(spelling: &str) -> Self {
        let name = spelling.replace('_', "-");
        let digits =
            ["eip155:", "eip155-"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(&name);
        // An id must fit a JSON number.
        let id = digits.parse().ok().filter(|id| *id < 1 << 53 && !digits.starts_with('+'));
        id.map(Self::Evm).or_else(|| Self::named(&name)).unwrap_or(Self::Other(name))
    }

    /// Reads an x402 network: `eip155:` and an id, or one of version 1's names.
    pub(crate) fn of_network(network: &str) -> Option<Self> {
        let by_id = network.starts_with("eip155:").then(|| Self::of(network));
        by_id.filter(|chain| chain.id().is_some()).or_else(|| Self::named(network))
    }

    /// The chain that has this name, and not merely this id.
    pub(crate) fn named(name: &str) -> Option<Self> {
        KNOWN.iter().find(|chain| chain.names.contains(&name)).map(|chain| Self::Evm(chain.id))
    }

    /// The EIP-155 id.
    pub fn id(&self) -> Option<u64> {
        if let Self::Evm(id) = self { Some(*id) } else { None }
    }

    /// Whether it is a developer's own chain, which has no finality.
    pub fn is_local(&self) -> bool {
        self.id() == Some(LOCAL_ID)
    }

    fn known(&self) -> Option<&'static Known> {
        KNOWN.iter().find(|chain| self.id() == Some(chain.id))
    }

    pub(crate) fn is_test(&self) -> bool {
        self.known().is_some_and(|chain| chain.is_test)
    }

    pub(crate) fn usdc(&self) -> Option<Address> {
        self.known()?.usdc.parse().ok()
    }

    /// The name and version that USDC's contract here demands in a signature.
    pub(crate) fn usdc_domain(&self) -> Option<(&'static str, &'static str)> {
        self.usdc()?;
        let name = if FIRST_USDC_CHAINS.contains(&self.id()?) { "USD Coin" } else { "USDC" };
        Some((name, "2"))
    }

    /// A transaction's page at the chain's block explorer.
    pub(crate) fn transaction_link(&self, hash: &str) -> Option<String> {
        let explorer = self.known().map(|chain| chain.explorer).filter(|host| !host.is_empty())?;
        Some(format!("https://{explorer}/tx/{hash}"))
    }
}

impl fmt::Display for Chain {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.known(), self) {
            (Some(chain), _) => formatter.write_str(chain.names[0]),
            (None, Self::Evm(id)) => write!(formatter, "eip155-{id}"),
            (None, Self::Other(name)) => formatter.write_str(name),
        }
    }
}
