//! The transfer that confirms a payment: whether it is the one that was authorised, and what it is worth.

use std::cmp::Ordering;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::{Execution, OTHER_PAYMENT, WRONG_EVIDENCE};
use crate::{
    check::Fault,
    crypto::address::Address,
    policy::{
        Rulebook,
        asset::{Asset, MoneyKind, Units, contract_name},
        chain::Chain,
        request::PaymentRequest,
        terms::Terms,
    },
};

const USDC: &str = "USDC";
const USDC_DECIMALS: u32 = 6;

/// Money that moved in a transaction.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Transfer {
    /// The wallet that paid. Capsules from before `rules: 2` do not say.
    #[cfg_attr(test, ts(type = "string | null"))]
    pub paid_from: Option<Address>,
    /// The recipient.
    #[cfg_attr(test, ts(type = "string"))]
    pub paid_to: Address,
    /// The amount in the token's smallest unit.
    #[cfg_attr(test, ts(type = "string"))]
    pub units_paid: Units,
    /// The ERC-20 contract; `None` for the chain's own coin.
    #[cfg_attr(test, ts(type = "string | null"))]
    pub token_contract: Option<Address>,
    /// The token's name.
    pub token_symbol: Option<String>,
    /// How many of the units' digits are decimals.
    pub token_decimals: Option<u32>,
    /// The `Transfer` event's place among the transaction's own logs, from 0.
    pub transfer_log: Option<u64>,
}

/// What a confirmed transfer is worth, beside what was authorised.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Paid {
    /// The value that really moved, in US dollars.
    #[cfg_attr(test, ts(type = "string"))]
    pub usd: Decimal,
    /// How far that figure can be relied on.
    pub money: MoneyKind,
    /// How it compares with what was authorised.
    pub share: Share,
}

/// How much of the authorised amount was paid.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Share {
    /// Less.
    Part,
    /// Exactly that.
    Full,
    /// More.
    Excess,
}

impl Paid {
    /// `None` unless a transfer is confirmed, in an asset whose price the verifier or the policy states.
    pub(crate) fn of(
        execution: &Execution,
        request: &PaymentRequest,
        policy: Option<&Rulebook>,
    ) -> Option<Self> {
        let transfer = execution.transfer.as_ref()?;
        let chain = Chain::Evm(execution.chain_id?);
        let assets =
            policy.map_or_else(|| Vec::from_iter(Asset::built_in(&chain)), |it| it.assets_on(&chain));
        let asset =
            assets.into_iter().find(|asset| asset.contract == contract_name(transfer.token_contract))?;
        let challenge = request.x402_payload.as_ref().filter(|_| asset.symbol == *request.token);
        let owed =
            challenge.map_or_else(|| asset.units_for(&request.amount.value), |it| asset.units_of(&it.amount));
        let share = match owed.map_or(Ordering::Less, |owed| transfer.units_paid.cmp(&owed)) {
            Ordering::Less => Share::Part,
            Ordering::Equal => Share::Full,
            Ordering::Greater => Share::Excess,
        };
        Some(Self {
            usd: asset.dollars(transfer.units_paid).unwrap_or(Decimal::MAX),
            money: asset.money,
            share,
        })
    }

    /// What was paid beyond the amount that the budgets have counted.
    pub(crate) fn excess_over(&self, counted: Option<Decimal>) -> Option<Decimal> {
        self.usd.checked_sub(counted?).filter(|excess| self.share == Share::Excess && *excess > Decimal::ZERO)
    }
}

impl Transfer {
    /// The amount in whole tokens, and which token.
    pub(crate) fn describe(&self) -> String {
        let token = match (&self.token_contract, &self.token_symbol) {
            (None, _) => "of the chain's own coin".into(),
            (Some(contract), Some(symbol)) => format!("{symbol} (contract {contract})"),
            (Some(contract), None) => format!("of the token {contract}"),
        };
        match self.token_decimals {
            Some(decimals) => format!("{} {token}", self.units_paid.in_tokens(decimals)),
            None => format!("{} units {token}", self.units_paid),
        }
    }

    pub(super) fn require_authorised(
        &self,
        request: &PaymentRequest,
        terms: Option<&Terms>,
    ) -> Result<(), Fault> {
        let recipient =
            request.to.recipient.map_or("an address that the request names".into(), |it| it.to_string());
        OTHER_PAYMENT.same("/paid_to", &recipient, &self.paid_to.to_string())?;
        let is_located = self.token_contract.is_some() == self.transfer_log.is_some();
        WRONG_EVIDENCE.require(
            is_located,
            "/transfer_log",
            "a log for a token, and only then",
            "the opposite",
        )?;
        OTHER_PAYMENT.require(!self.units_paid.0.is_zero(), "/units_paid", "more than nothing", "0")?;
        match terms {
            Some(terms) => self.require_terms(terms),
            None => self.require_requested_token(request),
        }
    }

    fn require_terms(&self, terms: &Terms) -> Result<(), Fault> {
        OTHER_PAYMENT.same("/token_contract", &terms.asset, &contract_name(self.token_contract))?;
        let decimals = self.token_decimals.unwrap_or(terms.decimals);
        OTHER_PAYMENT.same("/token_decimals", &terms.decimals.to_string(), &decimals.to_string())?;
        let payer = self
            .paid_from
            .ok_or_else(|| WRONG_EVIDENCE.broken("/paid_from", "the paying wallet", "nothing"))?;
        OTHER_PAYMENT.same("/paid_from", &terms.payer.unwrap_or(payer).to_string(), &payer.to_string())
    }

    /// A decision that signs no terms names at most a contract, and otherwise only a token's name.
    fn require_requested_token(&self, request: &PaymentRequest) -> Result<(), Fault> {
        if let Some(contract) = request.to.token_contract {
            OTHER_PAYMENT.same(
                "/token_contract",
                &contract.to_string(),
                &contract_name(self.token_contract),
            )?;
        }
        let asks_usdc = *request.token == *USDC;
        let is_coin_for_usdc = self.token_contract.is_none() && asks_usdc;
        OTHER_PAYMENT.require(
            !is_coin_for_usdc,
            "/token_contract",
            "a USDC transfer",
            "the chain's own coin",
        )?;

        let calls_itself_usdc =
            self.token_symbol.as_deref().is_some_and(|name| name.eq_ignore_ascii_case(USDC));
        let is_usdc = self.token_contract.is_some() && (asks_usdc || calls_itself_usdc);
        let tokens = self.units_paid.in_tokens(self.token_decimals.unwrap_or(USDC_DECIMALS));
        // An event that names its payer may record an excess as the truth. The views and the audit then show it.
        let is_too_much = is_usdc && self.paid_from.is_none() && request.amount.value.is_less_than(&tokens);
        let expected = format!("at most the authorised {} USDC", &*request.amount.value);
        OTHER_PAYMENT.require(!is_too_much, "/units_paid", &expected, &self.describe())
    }
}
