//! From a seller's x402 challenge to the request that the policy judges.

use serde::Deserialize;

use super::{IssueError, Moment, Policy, Request, documents, plain};
use crate::{
    Address,
    formats::{
        sbo3l::execution::seller::ONLY_HASH,
        x402::{beside_capsule::resource_url, challenge_in},
    },
    json::{Json, object},
    policy::{
        asset::{Asset, Units},
        chain::Chain,
        url::WebAddress,
    },
    text::clip,
};

const LONGEST_EVIDENCE: usize = 8192;
const MOST_OFFERS_NAMED: usize = 8;

/// What an agent met, and who it is. Only the challenge comes from the seller.
#[derive(Clone, Copy, Debug)]
pub struct Purchase<'a> {
    /// Version 1 or 2, as JSON or as the value of the `PAYMENT-REQUIRED` header.
    pub challenge: &'a str,
    /// The address that was really fetched, after any redirect.
    pub url: &'a str,
    /// The HTTP method that it was fetched with.
    pub method: &'a str,
    /// Who asks.
    pub agent: &'a str,
    /// What for.
    pub task: &'a str,
    /// The wallet that will pay. Without one, it is the policy's first payer on the chain.
    pub payer: Option<Address>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Accepted<'a> {
    network: &'a str,
    asset: Address,
    pay_to: Address,
}

/// One of a challenge's ways to pay.
struct Price {
    asset: Asset,
    units: Units,
    recipient: Address,
}

impl Request {
    /// The request for the challenge's first `exact` entry in an asset that the policy knows.
    pub fn of_purchase(
        purchase: &Purchase<'_>,
        policy: &Policy,
        moment: &Moment,
    ) -> Result<Self, IssueError> {
        let Price { asset, units, recipient } = first_price(&read_challenge(purchase.challenge)?, policy)?;
        let invalid_url = |problem| IssueError::Invalid { path: "/destination/url".into(), problem };
        let url = plain::plain_url(purchase.url).map_err(invalid_url)?;
        let address = WebAddress::parse(&url).ok_or_else(|| invalid_url("it names no plain host".into()))?;
        let usd = asset.dollars(units).ok_or(IssueError::AmountTooLarge)?;
        let method = purchase.method.to_ascii_uppercase();
        let expiry = moment.now.plus_seconds(documents::DEFAULT_LIFETIME).to_string();
        let json = object! {
            "agent_id": purchase.agent,
            "task_id": purchase.task,
            "intent": "purchase_api_call",
            "amount": object! { "value": usd.to_string(), "currency": "USD" },
            "token": asset.symbol.as_str(),
            "chain": asset.chain.to_string(),
            "payment_protocol": "x402",
            "provider_url": address.origin().to_string(),
            "destination": object! {
                "type": "x402_endpoint",
                "url": url.as_str(),
                "method": method.as_str(),
                "expected_recipient": recipient.to_string(),
            },
            "x402_payload": object! {
                "version": 1,
                "challenge_url": url.as_str(),
                "method": method.as_str(),
                "amount": units.in_tokens(asset.decimals),
                "asset": asset.symbol.as_str(),
                "chain": asset.chain.to_string(),
                "recipient": recipient.to_string(),
                "expires_at": expiry.as_str(),
            },
            "expiry": expiry.as_str(),
            "risk_class": "low",
        };
        let mut request = Self::completed(json.into_owned(), moment)?;
        request.payer = payer(purchase.payer, policy, &asset.chain)?;
        request.submitted_hash = request.purchase_hash();
        Ok(request)
    }
}

fn payer(named: Option<Address>, policy: &Policy, chain: &Chain) -> Result<Option<Address>, IssueError> {
    match named.or_else(|| policy.payers(chain).first().copied()) {
        None if policy.model.has_payers() => Err(IssueError::NoPayer(chain.to_string())),
        payer => Ok(payer),
    }
}

fn read_challenge(text: &str) -> Result<Json<'static>, IssueError> {
    let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    // A fence or a comment is named as such.
    let is_meant_as_json = ["{", "```", "//", "/*"].iter().any(|start| text.starts_with(start));
    let file = if is_meant_as_json { documents::parse(text)? } else { text.into() };
    let is_usable = |it: &Json<'_>| {
        matches!(it.at("/x402Version").as_u64(), Some(1 | 2)) && it.repeated_member().is_none()
    };
    challenge_in(&file).filter(is_usable).ok_or(IssueError::NotAChallenge)
}

/// What a capsule keeps of a seller's signed offer or receipt: its JSON, or only a hash where its address holds a
/// credential. `None` if the text is neither, or is too long.
pub fn seller_evidence(text: &str) -> Option<String> {
    let url = resource_url(text)?;
    let item = Json::parse(text).ok()?;
    if plain::holds_credential(&url) {
        return Some(format!("{ONLY_HASH}{}", item.hash()));
    }
    // Whatever else the seller put beside the signed members is not worth passing on.
    let mut kept = object! { "format": item.at("/format").clone(), "payload": item.at("/payload").clone() };
    kept.set("signature", item.at("/signature").clone());
    Some(kept.without_nulls().canonical()).filter(|text| text.len() <= LONGEST_EVIDENCE)
}

fn first_price(challenge: &Json<'_>, policy: &Policy) -> Result<Price, IssueError> {
    let is_first_version = challenge.at("/x402Version").as_u64() == Some(1);
    let amount = if is_first_version { "/maxAmountRequired" } else { "/amount" };
    let entries = challenge.at("/accepts").items();
    let price = entries.iter().find_map(|entry| price(entry, amount, policy));
    price.ok_or_else(|| {
        let offers: Vec<_> = entries.iter().take(MOST_OFFERS_NAMED).map(|it| describe(it, amount)).collect();
        IssueError::NothingPayable(if offers.is_empty() { "nothing".into() } else { offers.join("; ") })
    })
}

/// Permit2 is passed over, since only EIP-3009 lets the chain tie a payment to its capsule.
fn price(entry: &Json<'_>, amount: &str, policy: &Policy) -> Option<Price> {
    let is_eip3009 = entry.text("/extra/assetTransferMethod").is_none_or(|method| method == "eip3009");
    if entry.text("/scheme") != Some("exact") || !is_eip3009 {
        return None;
    }
    let accepted: Accepted<'_> = entry.typed("").ok()?;
    let assets = policy.model.assets_on(&Chain::of_network(accepted.network)?);
    let asset = assets.into_iter().find(|asset| asset.contract == accepted.asset.to_string())?;
    let units = entry.typed::<Units>(amount).ok().filter(|units| !units.0.is_zero())?;
    Some(Price { asset, units, recipient: accepted.pay_to })
}

fn describe(entry: &Json<'_>, amount: &str) -> String {
    let shown = |pointer| clip(&entry.at(pointer).describe(), 64);
    let method = entry.text("/extra/assetTransferMethod").map(|method| format!(" by {}", clip(method, 20)));
    format!(
        "{}{}, {} units of {} on {} to {}",
        shown("/scheme"),
        method.unwrap_or_default(),
        shown(amount),
        shown("/asset"),
        shown("/network"),
        shown("/payTo")
    )
}
