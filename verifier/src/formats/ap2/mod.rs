//! The Agent Payments Protocol 0.2: chains of mandates, their checkouts, and receipts.

mod cart;
mod chain;
mod claim;
mod constraints;
mod dates;
mod disclosures;
mod keys;
mod mandate;
mod purchase;
mod tokens;

use self::{
    chain::Tally,
    constraints::REFERENCE,
    keys::Keys,
    mandate::{Purpose, Role},
    purchase::Purchase,
    tokens::Kind,
};
use super::{
    Content, Context, Extract, Format, Listed, OTHER_PROOF_UNCHECKED, Part, PartId, PartKind, Supplied, Want,
    WhenSeveral, buries_proof,
    evidence::{CheckedClaim, Evidence},
    placed::Placed,
    progress::{Progress, Stop},
};
use crate::{
    check::{Check, CheckName},
    crypto::Sha256,
    json::Json,
    limits,
    source::{Source, Unreadable, sequence::Sequence},
    text::clip,
};

const FORMAT: &str = "ap2.purchase";
const MOST_TOKENS: usize = 16;
const CHECKOUT: PartKind = PartKind { name: "an AP2 checkout mandate", when_several: WhenSeveral::All };
const PAYMENT: PartKind = PartKind { name: "an AP2 payment mandate", when_several: WhenSeveral::All };
const RECEIPT: PartKind = PartKind { name: "an AP2 receipt", when_several: WhenSeveral::AllFromAnyFolder };

const DISCLOSURES: CheckName = CheckName::new("disclosures", "Disclosures");
const CHAIN: CheckName = CheckName::new("chain", "Chain of mandates");
const CONSTRAINTS: CheckName = CheckName::new("constraints", "Limits");
const AGREEMENT: CheckName = CheckName::new("agreement", "Tokens agree");

pub(super) struct Ap2;

fn id(hash: &str) -> PartId {
    Sha256::of(hash.as_bytes()).0
}

/// A HAR file does not count, since a share link would carry all of it, cookies too.
fn holds_token(json: &Json<'_>) -> bool {
    !json.is_har() && !tokens::find(json, "", 1).is_empty()
}

fn holds_other_proof(json: &Json<'_>) -> bool {
    buries_proof(&tokens::all_but_tokens(json).canonical())
}

/// Enough to tell which files belong together. It is empty for a file that is malformed.
fn unchecked<'a>(file: &'a Json<'a>) -> Purchase<'a> {
    Purchase::read(&tokens::find(file, "", MOST_TOKENS), &mut Tally::default()).unwrap_or_default()
}

impl Format for Ap2 {
    fn recognises(&self, content: &Content<'_>) -> bool {
        content.as_json().is_some_and(|file| holds_token(&file))
    }

    fn token_traces(&self, decoded: &str) -> Vec<String> {
        tokens::traces(decoded)
    }

    fn part_kind(&self, json: &Json<'_>) -> Option<PartKind> {
        if !holds_token(json) {
            return None;
        }
        let purchase = unchecked(json);
        let purpose =
            purchase.chains.iter().flat_map(|chain| chain.mandates()).find_map(|(_, it)| it.role.purpose());
        Some(match purpose {
            Some(Purpose::Checkout) => CHECKOUT,
            None if tokens::find(json, "", MOST_TOKENS).iter().any(|it| it.kind == Kind::Receipt) => RECEIPT,
            Some(Purpose::Payment) | None => PAYMENT,
        })
    }

    fn part_ids(&self, part: &Part<'_>) -> Vec<PartId> {
        // Even a malformed receipt must reach its purchase.
        if let [only] = &tokens::find(&part.json, "", 2)[..]
            && let Some(reference) = only.reference()
        {
            return vec![id(&reference)];
        }
        let purchase = unchecked(&part.json);
        if !purchase.is_one_purchase() {
            return vec![];
        }
        // An open mandate can serve many purchases, so one that is closed goes only with its own.
        let is_closed = purchase.with_role(Role::Closed(Purpose::Checkout)).next().is_some();
        let open = purchase.with_role(Role::Open(Purpose::Checkout)).filter(|_| !is_closed);
        let open = open.map(|(link, _)| &*link.references[1]);
        let closed = purchase
            .with_role(Role::Closed(Purpose::Checkout))
            .filter_map(|(_, it)| it.json.text("/checkout_hash"));
        open.chain(closed)
            .chain(purchase.receipts.iter().map(|receipt| receipt.reference()))
            .map(id)
            .collect()
    }

    fn listed_parts<'j>(&self, json: &'j Json<'j>) -> Result<Listed<'j>, Unreadable> {
        let tokens = tokens::find(json, "", limits::CONTAINER_ENTRIES + 1);
        if tokens.len() > limits::CONTAINER_ENTRIES {
            return Err(Unreadable::TooManyEntries(limits::CONTAINER_ENTRIES));
        } else if tokens.len() < 2 {
            return Ok(Listed::default());
        }
        let receipts = tokens.iter().filter(|token| token.kind == Kind::Receipt);
        let texts: Vec<&str> = receipts.map(|token| token.text).collect();
        let is_all = texts.len() == tokens.len();
        // Nothing shows whose receipt it was.
        if let Some(pointer) = is_all.then(|| tokens::find_damaged(json)).flatten() {
            return Err(Unreadable::DamagedToken(clip(&pointer, 120)));
        } else if is_all && holds_other_proof(json) {
            return Err(Unreadable::BuriedProof);
        }
        Ok(Listed { texts, is_all })
    }

    /// A list of receipts is taken apart, unless it is given alone and is short enough to be one proof.
    fn extracts(&self, source: &Source<'_>) -> Vec<Extract> {
        let may_hold_token = memchr::memmem::find(source.text.as_bytes(), b"\"eyJ").is_some();
        let may_be_list = may_hold_token && Sequence::of(source.text).is_none();
        let json = may_be_list.then(|| Json::parse(source.text).ok()).flatten().unwrap_or_default();
        let Ok(Listed { texts, is_all: true }) = self.listed_parts(&json) else { return vec![] };
        let is_taken_apart = source.origin.among_several || texts.len() > MOST_TOKENS;
        if !is_taken_apart || json.is_har() {
            return vec![];
        }
        texts.into_iter().map(|text| Ok(text.into())).collect()
    }

    /// Among several files, a closed payment mandate gathers its checkout, and each closed mandate its receipt.
    fn wants(&self, content: &Content<'_>, found: &[Part<'_>]) -> Vec<Want> {
        let Some(file) = content.as_json() else { return vec![] };
        let own = unchecked(&file);
        let payment = own.with_role(Role::Closed(Purpose::Payment)).next().map(|(_, mandate)| &mandate.json);
        let is_lacking = payment.is_some() && own.with_role(Role::Closed(Purpose::Checkout)).next().is_none();
        let limits = own
            .with_role(Role::Open(Purpose::Payment))
            .flat_map(|(_, open)| open.json.at("/constraints").items());
        let depended_on = limits
            .filter(|it| it.text("/type") == Some(REFERENCE))
            .filter_map(|it| it.text("/conditional_transaction_id"));
        let checkouts = payment
            .and_then(|it| it.text("/transaction_id"))
            .into_iter()
            .chain(depended_on)
            .filter(|_| is_lacking);
        let mut wants: Vec<Want> =
            checkouts.map(|hash| Want { kind: CHECKOUT, id: Some(id(hash)), is_lacking }).collect();
        let others: Vec<Purchase<'_>> = found.iter().map(|part| unchecked(&part.json)).collect();
        for purpose in [Purpose::Payment, Purpose::Checkout] {
            let closed =
                others.iter().chain([&own]).flat_map(|purchase| purchase.with_role(Role::Closed(purpose)));
            let ids = closed.flat_map(|(link, _)| link.names_in_receipts()).map(|hash| Some(id(&hash)));
            wants.extend(ids.map(|id| Want { kind: RECEIPT, id, is_lacking: false }));
        }
        wants
    }

    /// A file with a payment of its own is no part of another payment, even for the same checkout.
    fn takes(&self, content: &Content<'_>, file: &Supplied) -> bool {
        let (Some(own), Ok(part)) = (content.as_json(), file.open(&mut 0)) else { return false };
        let payment = |json| {
            Some(unchecked(json).with_role(Role::Closed(Purpose::Payment)).next()?.0.references[0].clone())
        };
        payment(&own).zip(payment(&part.json)).is_none_or(|(own, other)| own == other)
    }

    fn verify<'t>(
        &self,
        content: &'t Content<'t>,
        context: &Context<'t>,
    ) -> Result<Evidence<'t>, Unreadable> {
        let file = content.as_json().ok_or(Unreadable::OtherJson)?;
        Ok(Evidence::of_claim(FORMAT, Stop::sort(check(&file, context))?))
    }
}

fn check(file: &Json<'_>, context: &Context<'_>) -> Result<CheckedClaim, Stop> {
    Placed::alone(file).require_unique_members()?;
    let mut tokens = tokens::find(file, "", MOST_TOKENS + 1);
    let signed = tokens.iter().map(|token| token.path.clone()).collect();
    // Of any kind, since another format's message can carry tokens too.
    let parts = context.parts.iter().filter(|part| holds_token(&part.json));
    for (index, part) in parts.clone().enumerate() {
        Placed::alone(&part.json).require_unique_members().map_err(|fault| fault.blaming(part.name))?;
        let mut supplied = tokens::find(&part.json, &format!("/supplied/{index}"), MOST_TOKENS + 1);
        Stop::unless_at_most(supplied.len(), MOST_TOKENS, "AP2 tokens")?;
        supplied.retain(|new| tokens.iter().all(|token| token.text != new.text));
        tokens.extend(supplied);
    }
    Stop::unless_at_most(tokens.len(), MOST_TOKENS, "AP2 tokens")?;

    let mut keys = Keys::new(context.trust);
    let mut tally = Tally::default();
    let mut purchase = Purchase::read(&tokens, &mut tally)?;
    purchase.check_signatures(&mut keys, &mut tally)?;
    let constraints = purchase.check_constraints()?;
    let (signature, signer, signers) = keys.finish();
    let mut checks = vec![signature];
    if !purchase.chains.is_empty() {
        checks.push(
            tally.disclosed.finish(DISCLOSURES, "Each disclosure was signed, and no limit is withheld."),
        );
        checks.push(tally.binding.finish(CHAIN, "Each mandate follows from the one before it."));
    }
    checks.extend(all_of(&constraints));
    let mut files = [file].into_iter().chain(parts.map(|part| &part.json));
    let has_other_proof = files.clone().any(holds_other_proof);
    let damaged = files.find_map(tokens::find_damaged);
    if purchase.has_several_parts() || damaged.is_some() || has_other_proof {
        let mut agreement = purchase.check_agreement();
        if has_other_proof {
            agreement.lack(OTHER_PROOF_UNCHECKED);
        }
        if let Some(pointer) = damaged {
            agreement.lack(&format!(
                "The token at {} is cut short or has stray characters, so it was not checked. Ask for it as it was issued.",
                clip(&pointer, 120)
            ));
        }
        checks.push(agreement.finish(AGREEMENT, "Nothing in one token contradicts another."));
    }
    checks.push(signer);

    let mut claim = claim::of(&purchase, context.trust);
    claim.constraints = constraints;
    claim.unsigned = match checks.iter().any(Check::is_lacking) {
        true => vec![String::new()],
        false => Placed::alone(file).all_but(&signed),
    };
    Ok(CheckedClaim { checks, signers, claim })
}

fn all_of(constraints: &[Check]) -> Option<Check> {
    let mut all = Progress::default();
    for check in constraints {
        match check.fault() {
            Some(fault) => all.fail(fault.clone()),
            None if check.is_lacking() => all.lack(&check.detail),
            None => {}
        }
    }
    (!constraints.is_empty()).then(|| {
        all.finish(CONSTRAINTS, "Each closed mandate keeps every limit of the open mandates before it.")
    })
}
