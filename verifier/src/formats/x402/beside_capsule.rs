//! Compares the offer and the receipt that a capsule keeps with the capsule's own terms.

use super::item::{Item, Place};
use crate::{
    Execution, Key, Time, Trust,
    formats::{
        placed::Placed,
        sbo3l::{
            execution::seller::{ONLY_HASH, SellerEvidence},
            structure::Capsule,
        },
    },
    json::Json,
    policy::{chain::Chain, terms::Terms},
    text::abbreviate,
    trust::SigningKey,
};

pub(crate) fn of(
    capsule: &Capsule<'_>,
    history: &[(Time, Execution)],
    issuer: &[SigningKey],
    trust: &Trust,
) -> Vec<SellerEvidence> {
    let latest = |member: fn(&Execution) -> &Option<String>| {
        history.iter().rev().find_map(|(_, it)| member(it).as_deref())
    };
    let items = [
        ("offer", Place::Offer, latest(|it| &it.seller_offer)),
        ("receipt", Place::Receipt, latest(|it| &it.seller_receipt)),
    ];
    let confirmed = history.last().map(|(_, last)| last).filter(|last| last.transfer.is_some());
    let transaction = confirmed.and_then(|last| last.tx_hash.as_deref());
    let compare = |(kind, place, text): (_, _, Option<&str>)| {
        let text = text?;
        let terms = capsule.terms()?;
        let unread = |detail: &str| SellerEvidence {
            kind,
            matches: None,
            signer: None,
            is_confirmed: false,
            detail: detail.into(),
        };
        Some(match read(text, place, trust) {
            _ if text.starts_with(ONLY_HASH) => {
                unread("Only its hash is kept, because its web address holds a credential")
            }
            None => unread("It cannot be read"),
            Some(item) => evidence(
                kind,
                &item,
                difference(&item, &terms, capsule.request.url(), transaction),
                &terms,
                issuer,
                trust,
            ),
        })
    };
    items.into_iter().filter_map(compare).collect()
}

fn read(text: &str, place: Place, trust: &Trust) -> Option<Item> {
    let json = Json::parse(text).ok().filter(|json| json.repeated_member().is_none())?;
    Item::read(&Placed::alone(&json), place, trust).ok()
}

/// The first thing in which it differs from the capsule.
fn difference(item: &Item, terms: &Terms, url: &str, transaction: Option<&str>) -> Option<&'static str> {
    let text = |address: Option<crate::Address>| address.map(|address| address.to_string());
    let offered = item.terms();
    let differences = [
        ("chain", item.network != Chain::of(&terms.chain)),
        ("web address", item.url.trim_end_matches('/') != url.trim_end_matches('/')),
        (
            "price",
            offered.is_some_and(|it| {
                it.scheme != "exact" || it.asset != terms.asset || it.amount != terms.units
            }),
        ),
        ("payee", offered.is_some_and(|it| Some(&it.pay_to) != text(terms.recipient).as_ref())),
        ("payer", item.payer().is_some_and(|payer| Some(payer) != text(terms.payer).as_deref())),
        (
            "transaction",
            item.transaction()
                .zip(transaction)
                .is_some_and(|(named, made)| !named.eq_ignore_ascii_case(made)),
        ),
    ];
    differences.into_iter().find(|(_, differs)| *differs).map(|(what, _)| what)
}

fn evidence(
    kind: &'static str,
    item: &Item,
    difference: Option<&str>,
    terms: &Terms,
    issuer: &[SigningKey],
    trust: &Trust,
) -> SellerEvidence {
    let signer = item.key();
    let is_payee = signer.is_some() && signer == terms.recipient.map(|address| Key::Address(address.0));
    let payer = terms.payer.map(|address| Key::Address(address.0));
    let is_buyers =
        |key: &Key| Some(key.as_wallet()) == payer || issuer.iter().any(|signing| signing.key == *key);
    let holder = signer.filter(|key| !is_buyers(key)).and_then(|key| trust.holder_of(&[key]));
    let who = match (signer, &holder) {
        (Some(key), _) if trust.is_revoked(key) => "It is signed by a key that has been revoked".into(),
        _ if is_payee => "It is signed by the payee's own address".into(),
        (Some(key), _) if is_buyers(&key) => {
            "It is signed by the issuer or the payer, and not by the seller".into()
        }
        (Some(key), Some(holder)) => format!("It is signed by {holder} ({})", abbreviate(&key.to_string())),
        (Some(key), None) => format!(
            "It is signed by the unconfirmed key {}, which could be anyone's",
            abbreviate(&key.to_string())
        ),
        (None, _) => "Its signature does not match any key that you gave".into(),
    };
    let verdict =
        difference.map_or("matches the terms".into(), |what| format!("has another {what} than the capsule"));
    SellerEvidence {
        is_confirmed: holder.is_some() || (is_payee && signer.is_some_and(|key| !trust.is_revoked(key))),
        matches: Some(difference.is_none()),
        detail: format!("It {verdict}. {who}"),
        kind,
        signer,
    }
}

/// The address in an offer or a receipt, if the text is one.
#[cfg(feature = "issue")]
pub(crate) fn resource_url(text: &str) -> Option<String> {
    read(text, Place::Alone, &Trust::default()).map(|item| item.url)
}
