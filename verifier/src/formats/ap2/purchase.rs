//! All the tokens of one proof, and the checks between them.

use std::collections::BTreeSet;

use super::{
    chain::{Chain, Link, Tally},
    constraints::{Judge, MATCHING_STEPS, REFERENCE},
    keys::Keys,
    mandate::{Mandate, Purpose, Role},
    tokens::{Kind, Token, hash},
};
use crate::{
    check::{Check, CheckName, Fault, Requirement},
    formats::{
        jws::{self, Jws},
        placed::Placed,
        progress::{Progress, Stop},
    },
    json::Json,
    key::Key,
    time::Time,
};

/// Counted once for each closed mandate that is held to them.
const MOST_CONSTRAINTS: usize = 1000;
const LINKED: CheckName = CheckName::new(REFERENCE, "Checkout mandate");

const OTHER_CHECKOUT: Requirement =
    Requirement("ap2.other_checkout", "The mandate is for another checkout than the one that is here.");
const OTHER_MANDATE: Requirement =
    Requirement("ap2.other_mandate", "The receipt is for another mandate than the one that is here.");

pub(super) struct Receipt<'a> {
    pub jws: Jws<'a>,
    pub purpose: Purpose,
    pub is_success: bool,
    pub signer: Option<Key>,
}

/// What a closed checkout mandate holds.
pub(super) struct Checkout {
    pub mandate_path: String,
    pub payload: Json<'static>,
    pub merchant_key: Option<Key>,
}

#[derive(Default)]
pub(super) struct Purchase<'a> {
    pub chains: Vec<Chain<'a>>,
    pub receipts: Vec<Receipt<'a>>,
    pub checkouts: Vec<Checkout>,
}

impl<'a> Receipt<'a> {
    fn read(token: &Token<'a>, values: &mut usize) -> Result<Self, Fault> {
        let jws = Jws::read(token.text, &token.path, values)?;
        let payload = jws.payload();
        let purpose =
            if payload.json.at("/payment_id").is_null() { Purpose::Checkout } else { Purpose::Payment };
        let status = payload.json.text("/status");
        let required: &[&str] = match (status, purpose) {
            (Some("Success"), Purpose::Checkout) => &["/order_id"],
            (Some("Success"), Purpose::Payment) => &["/psp_confirmation_id", "/network_confirmation_id"],
            (Some("Error"), _) => &["/error", "/error_description"],
            _ => return Err(payload.wrong("/status", "Success or Error")),
        };
        for member in ["/iss", "/reference"].iter().chain(required) {
            payload.child(member).model::<&str>()?;
        }
        payload.child("/iat").model::<f64>()?;
        Ok(Self { is_success: status == Some("Success"), jws, purpose, signer: None })
    }

    pub fn reference(&self) -> &str {
        self.jws.payload.text("/reference").unwrap_or_default()
    }
}

impl<'a> Purchase<'a> {
    /// Reads every token, and checks no signature.
    pub fn read(tokens: &[Token<'a>], tally: &mut Tally) -> Result<Self, Stop> {
        let mut purchase = Self::default();
        for (index, token) in tokens.iter().enumerate() {
            match token.kind {
                _ if tokens[..index].iter().any(|earlier| earlier.text == token.text) => {}
                Kind::Chain => purchase.chains.push(Chain::read(token, tally)?),
                Kind::Receipt => purchase.receipts.push(Receipt::read(token, &mut tally.values)?),
            }
        }
        Ok(purchase)
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = (&Link<'a>, &Mandate)> {
        self.chains.iter().flat_map(move |chain| chain.with_role(role))
    }

    pub fn check_signatures(&mut self, keys: &mut Keys<'_>, tally: &mut Tally) -> Result<(), Fault> {
        self.chains.iter_mut().for_each(|chain| chain.check(keys, tally));
        for receipt in &mut self.receipts {
            receipt.signer = keys.check_issued(&receipt.jws, "receipt");
        }
        let mut checkouts = vec![];
        for (_, mandate) in self.with_role(Role::Closed(Purpose::Checkout)) {
            let Some(text) = mandate.json.text("/checkout_jwt") else { continue };
            if let Some(named) = mandate.json.text("/checkout_hash") {
                tally.binding.require(OTHER_CHECKOUT.same(
                    &mandate.placed().pointer("/checkout_hash"),
                    &hash(text),
                    named,
                ));
            }
            // AP2 does not fix a checkout's shape. One that is no JWT meets no constraint.
            if jws::peek(text, 1).is_some() {
                let jws = Jws::read(text, &mandate.placed().pointer("/checkout_jwt"), &mut tally.values)?;
                jws.algorithm()?;
                let merchant_key = keys.check_merchant(&jws);
                checkouts.push(Checkout {
                    mandate_path: mandate.path.clone(),
                    payload: jws.payload,
                    merchant_key,
                });
            }
        }
        self.checkouts = checkouts;
        Ok(())
    }

    pub fn checkout_of(&self, mandate: &Mandate) -> Option<&Checkout> {
        self.checkouts.iter().find(|checkout| checkout.mandate_path == mandate.path)
    }

    /// A closed mandate must meet every open one before it, since a later one may claim more than it was given.
    pub fn check_constraints(&self) -> Result<Vec<Check>, Stop> {
        let (mut checks, mut steps_left, mut number) = (vec![], Some(MATCHING_STEPS), 0);
        for purpose in [Purpose::Checkout, Purpose::Payment] {
            let pairs = self.chains.iter().flat_map(|chain| {
                let with_open =
                    move |closing| chain.with_role(Role::Open(purpose)).map(move |(_, open)| (open, closing));
                chain.with_role(Role::Closed(purpose)).flat_map(with_open)
            });
            for (open, (link, closed)) in pairs {
                let constraints = open.placed().child("/constraints").items();
                number += constraints.len();
                Stop::unless_at_most(number, MOST_CONSTRAINTS, "constraints")?;
                let checkout = self.checkout_of(closed).map_or(&Json::Null, |checkout| &checkout.payload);
                let times = [&link.payload, &closed.json].map(|json| json.at("/iat").as_u64());
                let signed_at: Vec<Time> =
                    times.into_iter().flatten().filter_map(Time::from_unix_seconds).collect();
                checks.extend(
                    Judge { open, closed, signed_at: &signed_at, checkout, steps_left: &mut steps_left }
                        .judge()?,
                );
                let references = constraints
                    .iter()
                    .filter(|it| purpose == Purpose::Payment && it.json.text("/type") == Some(REFERENCE));
                checks.extend(references.map(|constraint| self.check_reference(constraint)));
            }
        }
        Ok(checks)
    }

    /// The hash is of the open checkout mandate as it was issued, with all its disclosures.
    fn check_reference(&self, constraint: &Placed<'_>) -> Check {
        let named = constraint.child("/conditional_transaction_id");
        let open: Vec<&Link<'_>> =
            self.with_role(Role::Open(Purpose::Checkout)).map(|(link, _)| link).collect();
        let has_checkout =
            !open.is_empty() || self.with_role(Role::Closed(Purpose::Checkout)).next().is_some();
        let other = |found| LINKED.failed(OTHER_CHECKOUT.broken(&named.path, &named.json.describe(), found));
        let Some(meant) = open.iter().find(|link| Some(&*link.references[1]) == named.json.as_str()) else {
            let may_be_it = |link: &Link<'_>| link.mandates.iter().all(|it| it.role == Role::Unknown);
            let is_hidden = open.iter().any(|link| link.withholds)
                || self.chains.iter().flat_map(|chain| &chain.0).any(may_be_it);
            return match has_checkout && !is_hidden {
                true => other("no open checkout mandate with that hash"),
                false => LINKED.lacking("The payment depends on an open checkout mandate. Supply that too, with all its disclosures."),
            };
        };
        let closed = || self.chains.iter().filter(|chain| chain.has(Role::Closed(Purpose::Checkout)));
        // A further checkout under another mandate makes the proof incomplete, and says nothing against this payment.
        match closed().next().is_none() || closed().any(|chain| chain.holds(meant)) {
            true => LINKED.passed("The open checkout mandate that the payment depends on is here."),
            false => other("a closed checkout under another open mandate"),
        }
    }

    pub fn has_several_parts(&self) -> bool {
        let last_links = self.chains.iter().filter_map(|chain| chain.0.last());
        last_links.map(|link| link.mandates.len()).sum::<usize>() + self.receipts.len() > 1
    }

    pub fn is_one_purchase(&self) -> bool {
        let closed = |purpose| self.with_role(Role::Closed(purpose)).map(|(_, mandate)| &mandate.json);
        let checkouts: BTreeSet<_> = closed(Purpose::Checkout).map(|it| it.text("/checkout_hash")).collect();
        let payments: BTreeSet<_> = closed(Purpose::Payment).map(Json::hash).collect();
        let successes = self.receipts.iter().filter(|receipt| receipt.is_success && !self.chains.is_empty());
        let has_one = |id| {
            let ids: BTreeSet<_> =
                successes.clone().filter_map(|receipt| receipt.jws.payload.text(id)).collect();
            ids.len() <= 1
        };
        checkouts.len() <= 1 && payments.len() <= 1 && has_one("/payment_id") && has_one("/order_id")
    }

    /// Whether an open mandate stands beside a closed one of its kind that was not made under it.
    fn has_unused_permission(&self, purpose: Purpose) -> bool {
        let closed = || self.chains.iter().filter(|chain| chain.has(Role::Closed(purpose)));
        self.with_role(Role::Open(purpose)).any(|(link, _)| !closed().all(|chain| chain.holds(link)))
    }

    pub fn check_agreement(&self) -> Progress {
        let mut agreement = Progress::default();
        let closed = |purpose| self.with_role(Role::Closed(purpose));
        let hashes: Vec<&str> =
            closed(Purpose::Checkout).filter_map(|(_, it)| it.json.text("/checkout_hash")).collect();
        for (_, payment) in closed(Purpose::Payment) {
            let paid_for = payment.json.text("/transaction_id").filter(|hash| !hashes.contains(hash));
            if let Some((expected, found)) = hashes.first().zip(paid_for) {
                agreement.fail(OTHER_CHECKOUT.broken(
                    &payment.placed().pointer("/transaction_id"),
                    expected,
                    found,
                ));
            }
        }
        // Limits are tested for one purchase, so several could break a budget unseen.
        if !self.is_one_purchase() {
            agreement.lack("These tokens are of several purchases. Check each purchase on its own.");
        }
        if [Purpose::Checkout, Purpose::Payment]
            .into_iter()
            .any(|purpose| self.has_unused_permission(purpose))
        {
            agreement.lack(
                "The purchase was not made under the open mandate that is here. Ask for its own whole chain.",
            );
        }
        for receipt in self.receipts.iter().filter(|_| !self.chains.is_empty()) {
            let references: Vec<String> =
                closed(receipt.purpose).flat_map(|(link, _)| link.names_in_receipts()).collect();
            match references.first() {
                None => agreement.lack(&format!(
                    "The {0} receipt is about a closed {0} mandate. Supply that too.",
                    receipt.purpose.name()
                )),
                // The JWT alone does not fix which disclosures the receipt's signer saw.
                Some(_)
                    if closed(receipt.purpose)
                        .any(|(link, _)| link.withholds && link.references[0] == receipt.reference()) =>
                {
                    agreement.lack("The receipt may be for something that the mandate withholds. Ask for the mandate with all its disclosures.");
                }
                Some(_) if references.iter().any(|hash| *hash == receipt.reference()) => {}
                Some(expected) => {
                    agreement.fail(OTHER_MANDATE.broken(
                        &receipt.jws.payload().pointer("/reference"),
                        expected,
                        receipt.reference(),
                    ));
                }
            }
        }
        agreement
    }
}
