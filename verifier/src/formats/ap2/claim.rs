//! What a purchase says, in words: who allowed whom to do what, and what cannot be known.

use super::{
    chain::{Chain, Link},
    constraints::REFERENCE,
    mandate::{Mandate, Merchant, Money, Purpose, Role},
    purchase::{Checkout, Purchase, Receipt},
};
use crate::{
    check::Fact,
    formats::evidence::{Claim, Particulars, Standing},
    json::Json,
    key::Key,
    text::{abbreviate, clip, count},
    time::Time,
    trust::Trust,
};

/// An amount, and who gets it.
type Price = (Money, Merchant);

impl Checkout {
    fn price(&self) -> Option<Price> {
        let mut totals =
            self.payload.at("/totals").items().iter().filter(|total| total.text("/type") == Some("total"));
        let total =
            totals.next().filter(|first| totals.all(|other| other.at("/amount") == first.at("/amount")))?;
        let money =
            Money { amount: total.at("/amount").as_u64()?, currency: self.payload.text("/currency")?.into() };
        Some((money, self.payload.typed("/merchant").ok()?))
    }

    fn items(&self) -> String {
        let line = |line: &Json<'_>| {
            format!("{} × {}", line.at("/quantity").describe(), clip(&line.at("/item/title").describe(), 60))
        };
        self.payload.at("/line_items").items().iter().take(8).map(line).collect::<Vec<_>>().join(", ")
    }
}

fn describe((money, merchant): &Price) -> String {
    format!("{} to {}", money.describe(), merchant.describe())
}

fn time(json: &Json<'_>) -> Option<String> {
    Some(Time::from_unix_seconds(json.as_u64()?)?.readable())
}

fn named(key: Option<Key>, trust: &Trust) -> String {
    let Some(key) = key else { return "a key that is not here".into() };
    let short = format!("the key {}", abbreviate(key.to_string().trim_start_matches("did:key:")));
    match trust.known.name_of(&[key]) {
        Some(name) => format!("{name} ({short})"),
        None => short,
    }
}

pub(super) fn of(purchase: &Purchase<'_>, trust: &Trust) -> Claim {
    let mut paying: Vec<&Mandate> =
        purchase.with_role(Role::Closed(Purpose::Payment)).map(|(_, it)| it).collect();
    paying.dedup_by_key(|mandate| mandate.json.hash());
    let payments: Vec<Option<Price>> = paying.iter().map(|it| it.amount().zip(it.payee())).collect();
    let mut ordered: Vec<&Checkout> = purchase.checkouts.iter().collect();
    ordered.dedup_by_key(|checkout| checkout.payload.hash());
    let checkouts: Vec<Option<Price>> = ordered.into_iter().map(Checkout::price).collect();
    let payment = payments.first().cloned().flatten();
    let checkout = checkouts.first().cloned().flatten();
    let has_closed =
        !payments.is_empty() || purchase.with_role(Role::Closed(Purpose::Checkout)).next().is_some();
    let refusal = purchase.receipts.iter().find(|receipt| !receipt.is_success);
    let speaks_of_checkout = payment.is_none() && (checkout.is_some() || payments.is_empty());
    let purpose = if speaks_of_checkout { Purpose::Checkout } else { Purpose::Payment };
    let is_delegated = |chain: &Chain<'_>| chain.has(Role::Open(purpose)) && chain.has(Role::Closed(purpose));
    let approver = if purchase.chains.iter().any(is_delegated) {
        "an agent, within a mandate from the user's side,"
    } else {
        "the user's side"
    };
    let (clause, standing) = match (&payment, &checkout, purchase.receipts.first()) {
        (Some(price), ..) => {
            (format!("{approver} authorised a payment of {}", describe(price)), "Payment authorised")
        }
        (None, Some(price), _) => {
            (format!("{approver} approved a checkout for {}", describe(price)), "Checkout approved")
        }
        _ if has_closed => {
            (format!("{approver} approved a purchase whose details are not shown"), "Purchase approved")
        }
        (.., Some(receipt)) if purchase.chains.is_empty() => (receipt_clause(receipt), "Receipt only"),
        _ => ("the user's side let an agent make a purchase within limits".into(), "Permission only"),
    };
    let only_price = match (&payments[..], &checkouts[..]) {
        ([price], _) | ([], [price]) => price.clone(),
        _ => None,
    };
    let particulars = only_price.filter(|_| refusal.is_none()).map(|(money, merchant)| Particulars {
        payee: Vec::from_iter(merchant.identity().map(String::from)),
        amount: Some((money.decimal(), money.currency.to_ascii_uppercase())),
        asset: vec![money.currency],
        ..Particulars::default()
    });
    let mut steps: Vec<Fact> = purchase
        .chains
        .iter()
        .flat_map(|chain| chain.mandates())
        .map(|(link, it)| step(link, it, purchase, trust))
        .collect();
    steps.extend(purchase.receipts.iter().map(|it| {
        Fact::new("Receipt", &format!("Signed by {}: {}", named(it.signer, trust), receipt_clause(it)))
    }));
    Claim {
        standing: Some(
            refusal.map_or(Standing::Plain(standing), |_| Standing::Bad("The receipt reports an error")),
        ),
        facts: facts(purchase, payment.as_ref(), checkout.as_ref()),
        notes: notes(purchase, &payments, checkout.as_ref()),
        particulars: particulars.unwrap_or_default(),
        clause,
        steps,
        ..Claim::default()
    }
}

fn receipt_clause(receipt: &Receipt<'_>) -> String {
    let text = |member| clip(receipt.jws.payload.text(member).unwrap_or_default(), 100);
    let issuer = Some(text("/iss")).filter(|name| !name.is_empty()).unwrap_or("its issuer".into());
    match receipt.is_success {
        true => format!("{issuer} reports that a {} succeeded", receipt.purpose.name()),
        false => format!(
            "{issuer} reports that a {} failed: {} ({})",
            receipt.purpose.name(),
            text("/error_description"),
            text("/error")
        ),
    }
}

fn step(link: &Link<'_>, mandate: &Mandate, purchase: &Purchase<'_>, trust: &Trust) -> Fact {
    let holder = || named(mandate.holder_key(), trust);
    let (title, what) = match mandate.role {
        Role::Credential => (
            "Credential",
            format!(
                "issued a credential ({}) to {}",
                clip(&mandate.json.at("/vct").describe(), 40),
                holder()
            ),
        ),
        Role::Open(purpose) => {
            let limits = count(mandate.json.at("/constraints").items().len(), "limit");
            ("Open mandate", format!("let {} approve a {} within {limits}", holder(), purpose.name()))
        }
        Role::Closed(purpose) => {
            let price = mandate.amount().zip(mandate.payee()).filter(|_| purpose == Purpose::Payment);
            let price = price
                .or_else(|| purchase.checkout_of(mandate)?.price())
                .map(|price| format!(" of {}", describe(&price)));
            ("Closed mandate", format!("approved a {}{}", purpose.name(), price.unwrap_or_default()))
        }
        Role::Unknown => ("Mandate", "signed something that is withheld".into()),
    };
    let either = |member| time(mandate.json.at(member)).or_else(|| time(link.payload.at(member)));
    let text = |member| link.payload.text(member).map(|text| clip(text, 60));
    let details = [
        ("on", either("/iat")),
        ("until", either("/exp")),
        ("for", text("/aud")),
        ("with the nonce", text("/nonce")),
    ];
    let details: String =
        details.into_iter().filter_map(|(word, value)| Some(format!(", {word} {}", value?))).collect();
    Fact::new(title, &crate::text::capitalised(&format!("{} {what}{details}", named(link.signer, trust))))
}

fn facts(purchase: &Purchase<'_>, payment: Option<&Price>, checkout: Option<&Price>) -> Vec<Fact> {
    let paying = purchase.with_role(Role::Closed(Purpose::Payment)).next().map(|(_, mandate)| &mandate.json);
    let of_receipts = |member| {
        purchase.receipts.iter().find_map(|receipt| receipt.jws.payload.text(member)).map(String::from)
    };
    let open = [Purpose::Checkout, Purpose::Payment]
        .map(Role::Open)
        .into_iter()
        .flat_map(|role| purchase.with_role(role));
    let is_only_permission = purchase
        .chains
        .iter()
        .flat_map(|chain| chain.mandates())
        .all(|(_, it)| !matches!(it.role, Role::Closed(_)));
    let limits = open
        .filter(|_| is_only_permission)
        .flat_map(|(_, mandate)| mandate.json.at("/constraints").items())
        .take(16);
    let mut facts = Fact::present([
        ("Amount", payment.map(|(money, _)| money.describe())),
        ("Payee", payment.map(|(_, payee)| payee.describe())),
        (
            "Paid with",
            paying
                .and_then(|it| {
                    it.text("/payment_instrument/description").or(it.text("/payment_instrument/id"))
                })
                .map(Into::into),
        ),
        ("To be paid on", paying.and_then(|it| it.text("/execution_date")).map(|date| clip(date, 40))),
        ("Checkout", checkout.map(describe)),
        ("Items", purchase.checkouts.first().map(Checkout::items)),
        ("Order", of_receipts("/order_id")),
        ("Payment id", of_receipts("/payment_id")),
    ]);
    facts.extend(limits.map(|limit| Fact::new("Limit", &limit.canonical())));
    facts
}

fn notes(purchase: &Purchase<'_>, payments: &[Option<Price>], checkout: Option<&Price>) -> Vec<String> {
    let payment = payments.first().and_then(Option::as_ref);
    let differs =
        payment.zip(checkout).is_some_and(|(paid, asked)| paid.0 != asked.0 || !paid.1.is(&asked.1));
    let lacks_reference = |(_, open): (_, &Mandate)| {
        open.json.at("/constraints").items().iter().all(|it| it.text("/type") != Some(REFERENCE))
    };
    let has = |role| purchase.with_role(role).next().is_some();
    let is_untested = |purpose| has(Role::Open(purpose)) && !has(Role::Closed(purpose));
    let has_chain = !purchase.chains.is_empty();
    let notes = [
        (differs, "The payment's amount or payee is not the checkout's. AP2 allows that."),
        (
            purchase.with_role(Role::Credential).any(|(link, _)| link.withholds),
            "The credential withholds some of its values, so any limit among those was not tested.",
        ),
        (
            is_untested(Purpose::Checkout),
            "The open checkout mandate is a permission and no purchase, so none of its limits was tested.",
        ),
        (
            is_untested(Purpose::Payment),
            "The open payment mandate is a permission and no purchase, so none of its limits was tested.",
        ),
        (
            !payments.is_empty() && purchase.checkouts.is_empty(),
            "There is no checkout here, so what was bought is not shown.",
        ),
        (
            purchase.checkouts.iter().any(|it| it.merchant_key.is_none()),
            "The merchant is unconfirmed: no key that you gave signed the checkout, so the agent could have written it.",
        ),
        (
            purchase.with_role(Role::Open(Purpose::Payment)).any(lacks_reference),
            "An open payment mandate is tied to no checkout mandate, although AP2 asks for that.",
        ),
        (
            !has_chain && purchase.receipts.len() > 1,
            "Nothing shows that these receipts are about one purchase.",
        ),
        (!has_chain, "A receipt names no amount or payee. Supply its mandate to see them."),
        (true, "Nothing here shows that money moved. A receipt is its signer's word, and so is each time."),
        (
            has_chain,
            "Nor does it show that a person saw this, that the mandate was used only once, or that it was not revoked.",
        ),
        (
            has_chain,
            "A list of keys does not say who may play which part. Check that the root key is the user's side.",
        ),
    ];
    notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.into()).collect()
}
