//! The terms of a payment: exactly which money goes to whom. An allow signs them.

use serde::Serialize;

use super::{
    Rulebook,
    asset::{Asset, MoneyKind, Units, contract_name},
    chain::Chain,
    request::PaymentRequest,
};
use crate::{
    check::{Fault, Requirement},
    crypto::address::Address,
    json::{Json, object},
};

const UNKNOWN_ASSET: Requirement = Requirement(
    "replay.unknown_asset",
    "The request is in an asset that is neither built in nor among the policy's assets, so nothing says what it is worth.",
);
const NO_RECIPIENT: Requirement = Requirement(
    "replay.no_recipient",
    "The request does not say which address is paid, so the policy could not judge it.",
);
const ASKS_MORE: Requirement = Requirement(
    "replay.challenge_mismatch",
    "The provider's x402 challenge asks for more than the amount that the policy judged.",
);
const NO_UNITS: Requirement =
    Requirement("replay.no_units", "The amount cannot be written as a whole number of the asset's units.");
const OTHER_PAYER: Requirement = Requirement(
    "replay.other_payer",
    "The payment is to come from a wallet that is not among the policy's payers.",
);

/// Exactly what may be paid.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Terms {
    /// The chain's name.
    pub chain: String,
    /// Its EIP-155 id, unless it is a chain of another kind.
    pub chain_id: Option<u64>,
    /// The token's contract in lower case, or `native` for the chain's own coin.
    pub asset: String,
    /// The asset's name.
    pub symbol: String,
    /// How many of the units' digits are decimals.
    pub decimals: u32,
    /// How much, in the asset's smallest unit.
    #[cfg_attr(test, ts(type = "string"))]
    pub units: Units,
    /// Who is paid.
    #[cfg_attr(test, ts(type = "string | null"))]
    pub recipient: Option<Address>,
    /// Which wallet pays, where the decision names one.
    #[cfg_attr(test, ts(type = "string | null"))]
    pub payer: Option<Address>,
    /// What that is in US dollars.
    pub amount_usd: String,
    /// How far that figure can be relied on.
    pub money: MoneyKind,
}

impl Terms {
    /// For people: "0.25 USDC on base".
    pub fn describe(&self) -> String {
        format!(
            "{} {} on {}{}",
            self.units.in_tokens(self.decimals),
            self.symbol,
            self.chain,
            self.money.label()
        )
    }

    /// As an event signs them. Flat, because the event schema takes only scalars in `metadata`.
    pub(crate) fn to_metadata(&self) -> Json<'static> {
        object! {
            "chain_id": self.chain_id,
            "asset": self.asset.clone(),
            "decimals": u64::from(self.decimals),
            "units": self.units.to_string(),
            "recipient": self.recipient.map(|address| address.to_string()),
            "payer": self.payer.map(|address| address.to_string()),
            "amount_usd": self.amount_usd.clone(),
        }
    }
}

/// Paths in the faults are those of the request.
impl Rulebook {
    pub fn asset_of(&self, request: &PaymentRequest) -> Result<Asset, Fault> {
        let chain = Chain::of(&request.chain);
        let asset = self.assets_on(&chain).into_iter().find(|asset| asset.symbol == *request.token);
        let asset = asset.ok_or_else(|| {
            let expected =
                format!("an asset on {chain} that is built in, or listed under the policy's assets");
            UNKNOWN_ASSET.broken("/token", &expected, &request.token)
        })?;
        if let Some(named) = request.to.token_contract {
            let expected = format!("the contract of {}, {}", asset.symbol, asset.contract);
            let named = contract_name(Some(named));
            UNKNOWN_ASSET.require(
                named == asset.contract,
                "/destination/token_address",
                &expected,
                &named,
            )?;
        }
        Ok(asset)
    }

    pub fn terms(&self, request: &PaymentRequest, payer: Option<Address>) -> Result<Terms, Fault> {
        let asset = self.asset_of(request)?;
        let has_recipient = request.to.recipient.is_some() || asset.chain.id().is_none();
        NO_RECIPIENT.require(has_recipient, "/destination/expected_recipient", "an address", "nothing")?;
        if let Some(payer) = payer {
            let is_listed = !self.has_payers() || self.payers_on(&asset.chain).contains(&payer);
            OTHER_PAYER.require(
                is_listed,
                "/chain",
                "a chain on which the policy lists that payer",
                &payer.to_string(),
            )?;
        }
        let (units, amount_usd) = units_and_dollars(&asset, request)?;
        Ok(Terms {
            chain: asset.chain.to_string(),
            chain_id: asset.chain.id(),
            asset: asset.contract,
            symbol: asset.symbol,
            decimals: asset.decimals,
            money: asset.money,
            recipient: request.to.recipient,
            units,
            payer,
            amount_usd,
        })
    }
}

pub(super) fn units_and_dollars(asset: &Asset, request: &PaymentRequest) -> Result<(Units, String), Fault> {
    let judged = &request.amount.value;
    let most = asset
        .units_for(judged)
        .ok_or_else(|| NO_UNITS.broken("/amount/value", "a smaller amount", judged))?;
    let Some(challenge) = &request.x402_payload else { return Ok((most, judged.to_string())) };
    let path = "/x402_payload/amount";
    let units = asset.units_of(&challenge.amount).ok_or_else(|| {
        NO_UNITS.broken(
            path,
            &format!("an amount with at most {} decimals", asset.decimals),
            &challenge.amount,
        )
    })?;
    let expected = format!("at most {} {}", most.in_tokens(asset.decimals), asset.symbol);
    ASKS_MORE.require(units <= most, path, &expected, &challenge.amount)?;
    let cheaper = asset.dollars(units).filter(|usd| request.usd().is_some_and(|judged| *usd < judged));
    Ok((units, cheaper.map_or_else(|| judged.to_string(), |usd| usd.to_string())))
}
