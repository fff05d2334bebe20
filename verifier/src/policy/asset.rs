//! The assets that can be paid in, and what their units are worth.

use std::{fmt, str::FromStr};

use ruint::aliases::{U256, U512};
use rust_decimal::Decimal;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{
    Rulebook,
    chain::Chain,
    request::{Amount, Token},
};
use crate::crypto::address::Address;

const USDC: &str = "USDC";
const USDC_DECIMALS: u32 = 6;
pub(crate) const MOST_DECIMALS: u32 = 36;
/// Amounts and prices have at most this many decimals.
pub(crate) const AMOUNT_DECIMALS: u32 = 18;
/// Dollars that are derived from units round up to this many.
const DOLLAR_DECIMALS: u32 = 6;
const NATIVE: &str = "native";

/// A count of an asset's smallest unit. It is written in decimal, as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Units(pub U256);

impl Units {
    /// In whole tokens.
    pub(crate) fn in_tokens(self, decimals: u32) -> String {
        let decimals = decimals.min(U256::MAX.to_string().len() as u32) as usize;
        let padded = format!("{:0>width$}", self.to_string(), width = decimals + 1);
        let (whole, fraction) = padded.split_at(padded.len() - decimals);
        format!("{whole}.{fraction}").trim_end_matches('0').trim_end_matches('.').into()
    }
}

impl FromStr for Units {
    /// What the text should have been.
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_decimal = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let units = U256::from_str_radix(text, 10).ok().filter(|_| is_decimal);
        units.map(Self).ok_or("a whole number of up to 256 bits, as text")
    }
}

impl fmt::Display for Units {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl<'de> Deserialize<'de> for Units {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&str>::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl Serialize for Units {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// How far a dollar figure can be relied on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum MoneyKind {
    /// Circle's USDC on a main network.
    Real,
    /// Money on a test network, which is worth nothing.
    TestNetwork,
    /// An asset whose price only the issuer's policy states.
    PolicyPriced,
}

impl MoneyKind {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Real => "real",
            Self::TestNetwork => "test_network",
            Self::PolicyPriced => "policy_priced",
        }
    }

    /// What follows an amount of such money. It is empty for real money.
    pub fn label(self) -> &'static str {
        match self {
            Self::Real => "",
            Self::TestNetwork => " (test network: not real money)",
            Self::PolicyPriced => " (at the issuer's own price)",
        }
    }
}

/// An entry of a policy's `assets`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ListedAsset {
    pub chain: String,
    pub symbol: Token,
    pub contract: String,
    pub decimals: u32,
    pub usd: Amount,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Asset {
    pub chain: Chain,
    pub symbol: String,
    /// An address in lower case, `native`, or on another kind of chain whatever the policy says.
    pub contract: String,
    pub decimals: u32,
    pub money: MoneyKind,
    /// Of one whole token, in 10^-18 dollars.
    price: U512,
}

fn ten_to(power: u32) -> U512 {
    U512::from(10).pow(U512::from(power))
}

/// How an asset's `contract` names this token, or the chain's own coin.
pub(crate) fn contract_name(token: Option<Address>) -> String {
    token.map_or(NATIVE.into(), |address| address.to_string())
}

impl Asset {
    /// The asset of the verifier's own table on this chain.
    pub fn built_in(chain: &Chain) -> Option<Self> {
        Some(Self {
            chain: chain.clone(),
            symbol: USDC.into(),
            contract: chain.usdc()?.to_string(),
            decimals: USDC_DECIMALS,
            money: if chain.is_test() { MoneyKind::TestNetwork } else { MoneyKind::Real },
            price: ten_to(AMOUNT_DECIMALS),
        })
    }

    /// The error names the member at fault, and what it should have been.
    pub(super) fn listed(listed: &ListedAsset) -> Result<Self, (&'static str, String)> {
        let chain = Chain::of(&listed.chain);
        let address = listed.contract.parse::<Address>().ok();
        let contract = match (chain.id(), address) {
            (Some(_), None) if listed.contract != NATIVE => {
                Err(("contract", "an address, or native".into()))?
            }
            (Some(_), _) => contract_name(address),
            (None, Some(_)) => Err(("chain", "a chain's known name, or eip155: and its id".into()))?,
            (None, None) => listed.contract.clone(),
        };
        if Self::built_in(&chain).is_some_and(|it| it.symbol == *listed.symbol || it.contract == contract) {
            return Err(("symbol", format!("no second definition of {USDC}, which is built in on {chain}")));
        }
        if listed.decimals > MOST_DECIMALS {
            return Err(("decimals", format!("at most {MOST_DECIMALS}")));
        }
        let price = listed.usd.scaled(AMOUNT_DECIMALS).filter(|price| !price.is_zero());
        Ok(Self {
            money: if chain.is_test() { MoneyKind::TestNetwork } else { MoneyKind::PolicyPriced },
            symbol: listed.symbol.to_string(),
            decimals: listed.decimals,
            price: price.ok_or(("usd", "a price above 0".into()))?,
            chain,
            contract,
        })
    }

    /// The most units that these dollars buy.
    pub fn units_for(&self, usd: &Amount) -> Option<Units> {
        let units = usd.scaled(AMOUNT_DECIMALS)?.checked_mul(ten_to(self.decimals))? / self.price;
        U256::checked_from_limbs_slice(units.as_limbs()).map(Units)
    }

    /// The units of an amount in whole tokens, if it is a whole number of them.
    pub fn units_of(&self, tokens: &Amount) -> Option<Units> {
        U256::checked_from_limbs_slice(tokens.scaled(self.decimals)?.as_limbs()).map(Units)
    }

    /// What these units are worth, rounded up to six decimals. `None` if that is too large for a decimal.
    pub fn dollars(&self, units: Units) -> Option<Decimal> {
        let divisor = ten_to(self.decimals + AMOUNT_DECIMALS - DOLLAR_DECIMALS);
        let millionths = U512::from(units.0).checked_mul(self.price)?.div_ceil(divisor);
        let mut usd =
            Decimal::try_from_i128_with_scale(millionths.try_into().ok()?, DOLLAR_DECIMALS).ok()?.normalize();
        usd.rescale(usd.scale().max(2));
        Some(usd)
    }
}

impl Rulebook {
    /// The built-in asset first, so that no entry can take its place.
    pub fn assets_on(&self, chain: &Chain) -> Vec<Asset> {
        let listed = self.assets.iter().filter(|it| Chain::of(&it.chain) == *chain);
        Asset::built_in(chain).into_iter().chain(listed.filter_map(|it| Asset::listed(it).ok())).collect()
    }
}

/// Whether one token of this name is meant to be worth a dollar.
pub(super) fn is_dollar_token(symbol: &str) -> bool {
    symbol.contains("USD") || ["DAI", "XDAI", "WXDAI", "FRAX", "GHO", "DOLA", "MIM"].contains(&symbol)
}
