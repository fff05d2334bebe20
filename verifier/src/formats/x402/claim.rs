//! What an exchange says, in words, and what it cannot show.

use std::collections::BTreeSet;

use super::{
    exchange::Exchange,
    item::{Content, Item},
    payment::Payment,
    terms::{Terms, UP_TO},
};
use crate::{
    check::Fact,
    formats::evidence::{Claim, Particulars, Standing},
    policy::asset::Units,
    text::{abbreviate, clip, count},
    time::Time,
};

const MOST_OFFERS_SHOWN: usize = 6;

fn time(seconds: u64) -> String {
    Time::from_unix_seconds(seconds).map_or_else(|| seconds.to_string(), Time::readable)
}

fn short(terms: &Terms) -> String {
    format!("{} to {}", terms.price(), abbreviate(&terms.pay_to))
}

pub(super) fn of(exchange: &Exchange<'_>) -> Claim {
    let offers: Vec<&Item> = exchange.answered_offers().collect();
    let signed = exchange.payment.as_ref().and_then(|payment| payment.signed.as_ref());
    let mut offered = offers.iter().filter_map(|offer| offer.terms());
    let only_offer = offered.next().filter(|first| offered.all(|other| other == *first));
    // Beside a receipt only the seller need be trusted, so only its terms count.
    let is_void = exchange.payment.as_ref().is_some_and(|it| it.why_void().is_some());
    let vouched = signed.filter(|_| exchange.receipt.is_none()).or(only_offer);
    let particulars = match (vouched, &exchange.receipt) {
        _ if is_void => Particulars::default(),
        // A payer of version 1 may sign for more than the price, and then neither amount is known to be the one.
        (Some(terms), _) if signed.is_some_and(|signed| signed.amount != terms.amount) => {
            Particulars { amount: None, ..terms.particulars() }
        }
        (Some(terms), _) => terms.particulars(),
        (None, receipt) => {
            Particulars { chain: receipt.as_ref().map(|it| it.network.clone()), ..Particulars::default() }
        }
    };
    let standing = match (&exchange.receipt, &exchange.payment) {
        _ if is_void => Standing::Bad("It can never be paid"),
        (Some(_), _) => Standing::Plain("Seller's receipt"),
        (None, Some(_)) => Standing::Plain("Permission to pay"),
        (None, None) => Standing::Plain("Offer only"),
    };
    Claim {
        clause: clause(exchange, &offers),
        standing: Some(standing),
        facts: facts(exchange, &offers),
        notes: notes(exchange, signed.or(only_offer)),
        particulars,
        ..Claim::default()
    }
}

fn clause(exchange: &Exchange<'_>, offers: &[&Item]) -> String {
    let price = offers.first().and_then(|offer| offer.terms()).map(short);
    let others = match offers.len() {
        0 | 1 => String::new(),
        number => format!(" (or {})", count(number - 1, "other price")),
    };
    match (&exchange.receipt, &exchange.payment, offers.first()) {
        (Some(receipt), ..) => {
            let payer = abbreviate(receipt.payer().unwrap_or_default());
            let offered = price.map_or_default(|price| format!("offered a price of {price}{others}, and "));
            format!("the seller {offered}says that {payer} paid for {}", clip(&receipt.url, 120))
        }
        (None, Some(payment), _) => {
            let what = payment
                .signed
                .as_ref()
                .or(payment.terms.as_ref())
                .map_or("a payment".into(), |it| format!("a payment of {}", short(it)));
            format!("the wallet {} authorised {what}", abbreviate(&payment.payer.to_string()))
        }
        (None, None, Some(offer)) => {
            format!("the seller offered {} for {}{others}", clip(&offer.url, 120), price.unwrap_or_default())
        }
        (None, None, None) => "a payment was made in a way that cannot be read here".into(),
    }
}

fn facts(exchange: &Exchange<'_>, offers: &[&Item]) -> Vec<Fact> {
    let mut facts = vec![];
    if let Some(payment) = &exchange.payment {
        let [start, end] = payment.window();
        let readable = |seconds: Units| u64::try_from(seconds.0).map_or_else(|_| seconds.to_string(), time);
        let asked =
            payment.terms.as_ref().filter(|terms| payment.signed.as_ref().is_some_and(|it| it != *terms));
        facts = Fact::present([
            ("Payer", Some(payment.payer.to_string())),
            ("Authorised", payment.signed.as_ref().map(Terms::price)),
            ("Seller asked", asked.map(Terms::price)),
            ("Payee", payment.signed.as_ref().map(|terms| terms.pay_to.clone())),
            ("Asset", payment.signed.as_ref().map(|terms| terms.asset.clone())),
            ("Nonce", payment.authorization.json.get("nonce").map(|nonce| nonce.describe())),
            ("Valid from", start.filter(|seconds| !seconds.0.is_zero()).map(readable)),
            ("Valid until", end.map(readable)),
        ]);
    }
    for offer in offers.iter().take(MOST_OFFERS_SHOWN) {
        if let Content::Offer { terms, valid_until } = &offer.content {
            let until = Some(*valid_until)
                .filter(|seconds| *seconds > 0)
                .map(|seconds| format!(", until {}", time(seconds)));
            facts.push(Fact::new("Offer", &format!("{}{}", terms.describe(), until.unwrap_or_default())));
        }
    }
    facts.extend(
        exchange
            .receipt
            .iter()
            .chain(offers.iter().copied())
            .next()
            .map(|item| Fact::new("Resource", &item.url)),
    );
    if let Some(Item { content: Content::Receipt { payer, issued_at, transaction }, network, .. }) =
        &exchange.receipt
    {
        facts.extend(Fact::present([
            ("Receipt for", Some(payer.clone())),
            ("Network", Some(network.to_string())),
            ("Issued", Some(time(*issued_at))),
            ("Transaction", transaction.clone()),
        ]));
    }
    facts
}

fn notes(exchange: &Exchange<'_>, terms: Option<&Terms>) -> Vec<String> {
    let has_payment = exchange.payment.is_some();
    let has_receipt = exchange.receipt.is_some();
    let stated = exchange
        .stated_transaction()
        .filter(|_| exchange.receipt.as_ref().and_then(Item::transaction).is_none());
    let stated = stated
        .map(|hash| format!("The settlement names the transaction {}, which nobody signed.", clip(hash, 90)));
    let sellers = exchange.receipt.iter().chain(&exchange.offers).filter_map(Item::key);
    let has_several_sellers = sellers.collect::<BTreeSet<_>>().len() > 1;
    let notes = [
        (
            has_several_sellers,
            "Different keys signed for the seller. Check that each of them is the seller's.",
        ),
        (
            has_payment,
            "A payment is a permission. Only the chain shows whether it was used: look up the payer and the nonce.",
        ),
        (
            exchange.is_refused(),
            "The seller's answer says that the payment did not go through. Nobody signed that.",
        ),
        (
            has_payment && !has_receipt,
            "The payer signs no web address, so nothing shows what the payment was for.",
        ),
        (
            has_receipt,
            "A receipt names no amount, asset or nonce, so it does not show which payment it answers, or what was delivered.",
        ),
        (
            terms.is_some_and(|terms| terms.scheme == UP_TO),
            "The amount is a ceiling. Nobody signs what was really taken.",
        ),
        (
            has_receipt || !exchange.offers.is_empty(),
            "Nothing here shows that the seller's key belongs to the site that it names.",
        ),
    ];
    let why_void = exchange.payment.as_ref().and_then(Payment::why_void);
    let notes = notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note);
    why_void.into_iter().chain(notes).map(String::from).chain(stated).collect()
}
