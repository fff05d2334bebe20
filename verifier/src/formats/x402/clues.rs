//! Whether two messages may be about one purchase, by what they say.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    payment::Payment,
    terms,
    wire::{Header, OFFERS, RECEIPT},
};
use crate::{
    crypto::Sha256,
    formats::{jws, placed::Placed},
    json::Json,
};

/// Each costs the recovery of a signature.
pub(super) const MOST_TOKENS_TRIED: usize = 4;

/// What a message says of the exchange that it is in. None of it is verified yet.
#[derive(Default)]
pub(super) struct Clues {
    /// Those that a challenge asks, or the one that a payment pays.
    prices: BTreeSet<Sha256>,
    pub url: Option<Sha256>,
    payer: Option<Sha256>,
    /// That of a payment or a settlement.
    chain_id: Option<u64>,
}

/// The hash of some members, whatever their case.
pub(super) fn fingerprint(members: &[&Json<'_>]) -> Option<Sha256> {
    let texts: Vec<&str> = members.iter().map(|member| member.as_str()).collect::<Option<_>>()?;
    Some(Sha256::of(texts.join(" ").to_ascii_lowercase().as_bytes()))
}

impl Clues {
    pub fn may_answer(&self, asked: &Self) -> bool {
        self.prices.is_subset(&asked.prices) && may_agree(asked.url, self.url)
    }

    /// Whether a payment or a settlement may be about the same purchase as this one.
    pub fn may_share_purchase(&self, other: &Self) -> bool {
        may_agree(self.payer, other.payer)
            && may_agree(self.url, other.url)
            && may_agree(self.chain_id, other.chain_id)
    }

    pub fn of(header: &Header) -> Option<Self> {
        header.message().map(|message| Self::of_message(&message))
    }

    pub fn of_message(message: &Json<'_>) -> Self {
        let receipt = message.at(RECEIPT);
        let in_jws = receipt.text("/signature").and_then(|token| jws::peek(token, 1));
        let receipt = in_jws.as_ref().unwrap_or(receipt.at("/payload"));
        let first_exactly = |places: &[&Json<'_>]| {
            places.iter().find_map(|place| Some(Sha256::of(place.as_str()?.as_bytes())))
        };
        let first = |places: &[&Json<'_>]| places.iter().find_map(|place| fingerprint(&[place]));

        let price = |entry: &Json<'_>, asset: &Json<'_>| {
            let amount = entry.get("amount").unwrap_or(entry.at("/maxAmountRequired"));
            fingerprint(&[entry.at("/scheme"), entry.at("/network"), entry.at("/payTo"), amount, asset])
        };
        // A payment of version 1 names no asset.
        let any_asset = Json::from("");
        let entries = message.at("/accepts").items();
        let in_any_asset = entries.iter().filter_map(|entry| price(entry, &any_asset));
        let named = entries
            .iter()
            .chain(message.get("accepted"))
            .filter_map(|entry| price(entry, entry.at("/asset")));
        let asked = named.chain(in_any_asset);
        let transfer = message.at("/payload/authorization");
        let paid_in_version_1 = fingerprint(&[
            message.at("/scheme"),
            message.at("/network"),
            transfer.at("/to"),
            transfer.at("/value"),
            &any_asset,
        ]);
        let permit = message.at("/payload/permit2Authorization");
        let network = message.text("/accepted/network").or(message.text("/network"));
        Self {
            chain_id: network.and_then(|name| terms::network(name).id()),
            prices: asked.chain(paid_in_version_1).collect(),
            url: first_exactly(&[
                message.at("/resource/url"),
                message.at("/accepts/0/resource"),
                receipt.at("/resourceUrl"),
                message.at(OFFERS).at("/0/payload/resourceUrl"),
            ]),
            payer: first(&[
                transfer.at("/from"),
                permit.at("/from"),
                receipt.at("/payer"),
                message.at("/payer"),
            ]),
        }
    }
}

pub(super) fn may_agree<T: PartialEq>(one: Option<T>, other: Option<T>) -> bool {
    one.zip(other).is_none_or(|(one, other)| one == other)
}

/// Where challenges ask one number in several tokens, only its signature shows which a version 1 payment answers.
pub(super) fn keep_those_of_its_token<'a>(
    payment: &Header,
    places: &mut Vec<usize>,
    challenge_at: impl Fn(usize) -> (&'a Header, &'a Clues),
) {
    let mut by_prices = BTreeMap::new();
    for (header, clues) in places.iter().map(|place| challenge_at(*place)) {
        by_prices.entry(&clues.prices).or_insert(header);
    }
    if !(2..=MOST_TOKENS_TRIED).contains(&by_prices.len()) {
        return;
    }
    by_prices.retain(|_, challenge| may_be_in_token_of(payment, challenge));
    if !by_prices.is_empty() {
        places.retain(|place| by_prices.contains_key(&challenge_at(*place).1.prices));
    }
}

pub(super) fn may_be_in_token_of(payment: &Header, challenge: &Header) -> bool {
    let paid = payment.message().unwrap_or_default();
    let asked = challenge.message().unwrap_or_default();
    let entries = Placed::alone(&asked).child("/accepts").items();
    entries.len() > MOST_TOKENS_TRIED || !Payment::lacks_token(Placed::alone(&paid), Some(&entries))
}
