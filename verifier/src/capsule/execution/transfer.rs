//! The transfer that confirms a payment, and whether it is the one that was authorised.

use ruint::aliases::U256;
use serde::{Deserialize, Serialize};

use super::{OTHER_PAYMENT, WRONG_EVIDENCE};
use crate::{check::Fault, request::Request};

const USDC_DECIMALS: u32 = 6;
/// A 256-bit amount has 78 digits.
const MOST_DECIMALS: u32 = 77;

/// Money that moved in a transaction.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Transfer {
    /// The recipient's address.
    pub paid_to: String,
    /// The amount in the token's smallest unit, in decimal.
    pub units_paid: String,
    /// The ERC-20 contract; `None` for the chain's own coin.
    pub token_contract: Option<String>,
    /// What the contract calls itself.
    pub token_symbol: Option<String>,
    /// How many of the units' digits are decimals.
    pub token_decimals: Option<u32>,
    /// The `Transfer` event's place among the transaction's own logs, from 0.
    pub transfer_log: Option<u64>,
}

impl Transfer {
    fn is_usdc(&self, request: &Request) -> bool {
        let calls_itself_usdc =
            self.token_symbol.as_deref().is_some_and(|symbol| symbol.eq_ignore_ascii_case("USDC"));
        self.token_contract.is_some() && (*request.token == *"USDC" || calls_itself_usdc)
    }

    pub(crate) fn units(&self) -> Option<U256> {
        U256::from_str_radix(&self.units_paid, 10).ok().filter(|units| units.to_string() == self.units_paid)
    }

    /// The amount in whole tokens, and which token.
    pub(crate) fn describe(&self) -> String {
        let token = match (&self.token_contract, &self.token_symbol) {
            (None, _) => "of the chain's own coin".into(),
            (Some(contract), Some(symbol)) => format!("{symbol} (contract {contract})"),
            (Some(contract), None) => format!("of the token {contract}"),
        };
        let Some(decimals) =
            self.token_decimals.filter(|&decimals| decimals <= MOST_DECIMALS && self.units().is_some())
        else {
            return format!("{} units {token}", self.units_paid);
        };
        let padded = format!("{:0>width$}", self.units_paid, width = decimals as usize + 1);
        let (whole, fraction) = padded.split_at(padded.len() - decimals as usize);
        format!("{} {token}", format!("{whole}.{fraction}").trim_end_matches('0').trim_end_matches('.'))
    }

    pub(crate) fn require_authorised(&self, request: &Request) -> Result<(), Fault> {
        let recipient = request.to.recipient.as_deref().unwrap_or("an address that the request names");
        OTHER_PAYMENT.require(
            recipient.eq_ignore_ascii_case(&self.paid_to),
            "/paid_to",
            recipient,
            &self.paid_to,
        )?;
        if let Some(contract) = request.to.token_contract.as_deref() {
            let paid_in = self.token_contract.as_deref().unwrap_or("the chain's own coin");
            OTHER_PAYMENT.require(
                contract.eq_ignore_ascii_case(paid_in),
                "/token_contract",
                contract,
                paid_in,
            )?;
        }
        let is_coin_for_usdc = self.token_contract.is_none() && *request.token == *"USDC";
        OTHER_PAYMENT.require(
            !is_coin_for_usdc,
            "/token_contract",
            "a USDC transfer",
            "the chain's own coin",
        )?;
        let is_located = self.token_contract.is_some() == self.transfer_log.is_some();
        WRONG_EVIDENCE.require(
            is_located,
            "/transfer_log",
            "a log for a token, and only then",
            "the opposite",
        )?;
        let units = self.units().filter(|units| !units.is_zero());
        let units = units
            .ok_or_else(|| OTHER_PAYMENT.broken("/units_paid", "more than nothing", &self.units_paid))?;
        let (whole, fraction) = request.amount.value.parts();
        let decimals = self.token_decimals.unwrap_or(USDC_DECIMALS).min(MOST_DECIMALS) as usize;
        let most = U256::from_str_radix(&format!("{whole}{fraction:0<decimals$.decimals$}"), 10)
            .unwrap_or(U256::MAX);
        let expected = format!("at most the authorised {} USDC", &*request.amount.value);
        OTHER_PAYMENT.require(
            !self.is_usdc(request) || units <= most,
            "/units_paid",
            &expected,
            &self.describe(),
        )
    }
}
