//! What is to be paid, in a form that compares by meaning.

use ruint::aliases::U256;
use rust_decimal::Decimal;

use crate::{
    check::Fault,
    crypto::address::Address,
    formats::{evidence::Particulars, placed::Placed},
    policy::{
        asset::{Asset, Units},
        chain::Chain,
    },
    text::{abbreviate, clip},
};

pub(super) const EXACT: &str = "exact";
pub(super) const UP_TO: &str = "upto";

#[derive(Clone, PartialEq)]
pub(super) struct Terms {
    pub scheme: String,
    pub network: Chain,
    /// These two are in lower case if they are EVM addresses.
    pub asset: String,
    pub pay_to: String,
    pub amount: Units,
    /// In place of `amount`, on a chain of another kind whose tokens have no smallest unit.
    pub fractional_amount: Option<Decimal>,
}

pub(super) fn network(name: &str) -> Chain {
    Chain::of_network(name).unwrap_or_else(|| Chain::Other(name.into()))
}

pub(super) fn account(text: &str) -> String {
    text.parse::<Address>().map_or_else(|_| text.into(), |address| address.to_string())
}

/// The name of the member that holds an entry's amount.
pub(super) fn amount_member(entry: &Placed<'_>) -> &'static str {
    if entry.json.get("amount").is_none() && entry.json.get("maxAmountRequired").is_some() {
        "/maxAmountRequired"
    } else {
        "/amount"
    }
}

fn whole_amount(entry: &Placed<'_>) -> Result<Units, Fault> {
    let amount = entry.child(amount_member(entry)).model()?;
    // Which of two amounts a reader takes depends on its version.
    let other: Option<Units> = entry.child("/maxAmountRequired").model()?;
    entry.require(other.is_none_or(|other| other == amount), "/maxAmountRequired", "the same as amount")?;
    Ok(amount)
}

impl Terms {
    pub fn read(entry: &Placed<'_>) -> Result<Self, Fault> {
        let text = |pointer| entry.child(pointer).model::<&str>();
        let network = network(text("/network")?);
        let written = text(amount_member(entry)).ok().filter(|it| network.id().is_none() && it.contains('.'));
        let fractional_amount = written.and_then(|text| Decimal::from_str_exact(text).ok());
        let amount = if fractional_amount.is_some() { Units(U256::ZERO) } else { whole_amount(entry)? };
        Ok(Self {
            scheme: text("/scheme")?.into(),
            network,
            asset: account(text("/asset")?),
            pay_to: account(text("/payTo")?),
            amount,
            fractional_amount,
        })
    }

    /// Whether these terms set a ceiling, and `charge` is the same but for an amount under it.
    pub fn covers(&self, charge: &Self) -> bool {
        self.scheme == UP_TO
            && charge.amount <= self.amount
            && *self == Self { amount: self.amount, ..charge.clone() }
    }

    pub fn pointers(entry: &Placed<'_>) -> [String; 5] {
        ["/scheme", "/network", "/asset", "/payTo", amount_member(entry)].map(|member| entry.pointer(member))
    }

    fn known_asset(&self) -> Option<Asset> {
        Asset::built_in(&self.network).filter(|asset| asset.contract == self.asset)
    }

    /// "0.05 USDC on base". Only a token of the verifier's own table gets its name.
    pub fn price(&self) -> String {
        let limit = if self.scheme == UP_TO { "up to " } else { "" };
        let network = clip(&self.network.to_string(), 60);
        match self.known_asset() {
            Some(it) => format!(
                "{limit}{} {} on {network}{}",
                self.amount.in_tokens(it.decimals),
                it.symbol,
                it.money.label()
            ),
            None => {
                let amount = self.fractional_amount.map_or(self.amount.to_string(), |it| it.to_string());
                format!("{limit}{amount} units of the token {} on {network}", abbreviate(&self.asset))
            }
        }
    }

    pub fn describe(&self) -> String {
        format!("{} to {}", self.price(), clip(&self.pay_to, 60))
    }

    /// A ceiling is no amount.
    pub fn particulars(&self) -> Particulars {
        let known = self.known_asset();
        let usd = known
            .as_ref()
            .filter(|_| self.scheme == EXACT && self.amount.0 > U256::ZERO)
            .and_then(|it| it.dollars(self.amount));
        Particulars {
            payee: vec![self.pay_to.clone()],
            amount: usd.map(|usd| (usd, "USD".into())),
            is_test_money: self.network.is_test(),
            chain: Some(self.network.clone()),
            asset: [self.asset.clone()].into_iter().chain(known.map(|asset| asset.symbol)).collect(),
            ..Particulars::default()
        }
    }
}
