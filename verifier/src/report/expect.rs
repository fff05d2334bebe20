//! "Is this my payment?": what the user expects, held to what a proof signs.

use std::str::FromStr;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::{
    crypto::address::Address,
    formats::evidence::Particulars,
    policy::{asset::MoneyKind, chain::Chain},
    text::clip,
};

const DOLLARS: &str = "USD";
const LONGEST_SYMBOL: usize = 16;

/// One thing that a payment should be. It is read from `NAME=VALUE`.
#[derive(Clone, Debug, PartialEq)]
pub struct Expectation {
    wanted: Wanted,
    written: String,
}

#[derive(Clone, Debug, PartialEq)]
enum Wanted {
    Payee(String),
    Amount(Decimal, String),
    Task(String),
    Agent(String),
    Chain(Chain),
    Asset(String),
}

/// Text that is no expectation.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum ExpectationError {
    #[error("Write NAME=VALUE, where the name is payee, amount, task, agent, chain or asset.")]
    Name,
    #[error("The expected {0} has no value.")]
    Empty(String),
    #[error("An address is 0x and 40 hex digits.")]
    Address,
    #[error(
        "Write an amount as 1234.50, with a point and no commas. It is in dollars, unless a currency follows it."
    )]
    Amount,
}

/// An expectation beside the proof's own value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Compared {
    /// `payee`, `amount`, `task`, `agent`, `chain` or `asset`.
    pub name: String,
    /// As it was given.
    pub expected: String,
    /// What the proof signs, if anything.
    pub found: Option<String>,
    /// Whether the two mean the same.
    pub is_met: bool,
}

impl Compared {
    /// Of one that is not met: what is wrong.
    pub fn mismatch(&self) -> Option<String> {
        let Self { name, expected, found, is_met } = self;
        (!is_met).then(|| match found {
            Some(found) => format!("The {name} is {found}, and you expected {expected}."),
            None => format!(
                "You expected the {name} {expected}, but this proof has no signed {name} that counts."
            ),
        })
    }
}

impl FromStr for Expectation {
    type Err = ExpectationError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, value) = text.split_once('=').ok_or(ExpectationError::Name)?;
        let name = name.trim().to_ascii_lowercase();
        let value = value.trim();
        let lower = value.to_ascii_lowercase();
        let name_or_address =
            || match lower.starts_with("0x") && !lower.contains('.') && lower.parse::<Address>().is_err() {
                true => Err(ExpectationError::Address),
                false => Ok(value.to_owned()),
            };
        let wanted = match &*name {
            "payee" | "amount" | "task" | "agent" | "chain" | "asset" if value.is_empty() => {
                return Err(ExpectationError::Empty(name));
            }
            "payee" => Wanted::Payee(name_or_address()?),
            "amount" => amount(value).ok_or(ExpectationError::Amount)?,
            "task" => Wanted::Task(value.into()),
            "agent" => Wanted::Agent(value.into()),
            "chain" => Wanted::Chain(Chain::of(&lower)),
            "asset" => Wanted::Asset(name_or_address()?),
            _ => return Err(ExpectationError::Name),
        };
        Ok(Self { wanted, written: clip(value, 200) })
    }
}

fn amount(text: &str) -> Option<Wanted> {
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let currency = Some(&text[number.len()..]).filter(|code| !code.is_empty()).unwrap_or(DOLLARS);
    let number = Decimal::from_str_exact(number.trim_start_matches('$').trim()).ok()?;
    (currency.len() == 3).then(|| Wanted::Amount(number, currency.to_ascii_uppercase()))
}

/// Case means nothing in an Ethereum address, or in a host's name, which is signed in lower case. In other ids it may.
fn is_same_payee(signed: &str, wanted: &str) -> bool {
    let is_host = signed.contains('.') && !signed.contains(char::is_uppercase);
    signed == wanted || ((is_host || signed.starts_with("0x")) && signed.eq_ignore_ascii_case(wanted))
}

fn is_same_asset(signed: &str, wanted: &str) -> bool {
    is_same_payee(signed, wanted) || (signed.len() <= LONGEST_SYMBOL && signed.eq_ignore_ascii_case(wanted))
}

impl Expectation {
    /// Reads several, apart by white space, as a person types them into one field.
    pub fn parse_all(text: &str) -> Result<Vec<Self>, ExpectationError> {
        let words: Vec<&str> =
            text.split_whitespace().map(|word| word.trim_end_matches([',', ';'])).collect();
        let is_name = |word: &str| word.contains('=');
        words.chunk_by(|_, next| !is_name(next)).map(|words| words.join(" ").parse()).collect()
    }

    pub(super) fn compare(&self, signed: &Particulars, all: &[Self]) -> Compared {
        let among = |names: &[String], is_wanted: &dyn Fn(&str) -> bool| {
            (names.first().cloned(), names.iter().any(|name| is_wanted(name)))
        };
        let (name, (found, is_met)) = match &self.wanted {
            Wanted::Payee(payee) => ("payee", among(&signed.payee, &|name| is_same_payee(name, payee))),
            Wanted::Asset(asset) => ("asset", among(&signed.asset, &|name| is_same_asset(name, asset))),
            Wanted::Task(task) => ("task", (signed.task.clone(), signed.task.as_ref() == Some(task))),
            Wanted::Agent(agent) => ("agent", (signed.agent.clone(), signed.agent.as_ref() == Some(agent))),
            Wanted::Chain(chain) => {
                ("chain", (signed.chain.as_ref().map(Chain::to_string), signed.chain.as_ref() == Some(chain)))
            }
            Wanted::Amount(number, currency) => {
                let money = if signed.is_test_money { MoneyKind::TestNetwork } else { MoneyKind::Real };
                let found = signed
                    .amount
                    .as_ref()
                    .map(|(number, currency)| format!("{number} {currency}{}", money.label()));
                let is_equal = signed.amount == Some((*number, currency.clone()));
                ("amount", (found, is_equal && Self::accept(all, money, false)))
            }
        };
        Compared {
            name: name.into(),
            expected: self.written.clone(),
            found: found.map(|it| clip(&it, 200)),
            is_met,
        }
    }

    /// Whether these name such money closely enough that the user can only mean it. The issuer chooses its own
    /// assets' symbols and prices, so neither a symbol nor a main network's name will do for those.
    pub(super) fn accept(all: &[Self], money: MoneyKind, is_own_coin: bool) -> bool {
        let names_chain = all.iter().any(|it| matches!(it.wanted, Wanted::Chain(_)));
        let mut assets = all
            .iter()
            .filter_map(|it| if let Wanted::Asset(asset) = &it.wanted { Some(asset) } else { None });
        let names_asset =
            assets.any(|asset| asset.parse::<Address>().is_ok() || (is_own_coin && names_chain));
        match money {
            MoneyKind::Real => true,
            MoneyKind::TestNetwork => names_chain || names_asset,
            MoneyKind::PolicyPriced => names_asset,
        }
    }
}
