//! x402's payments, its sellers' signed offers and receipts, and whole exchanges.

pub(crate) mod beside_capsule;
mod claim;
mod clues;
mod exchange;
mod har;
mod item;
mod messages;
mod pairing;
mod payment;
mod strays;
mod terms;
mod traces;
mod wire;

use self::{
    clues::{Clues, may_agree},
    exchange::{Exchange, MOST_ENTRIES},
    messages::{Held, Message, Sort},
    payment::Payment,
};
use super::{
    Content, Context, Extract, Format, OTHER_PROOF_UNCHECKED, Part, PartId, PartKind, Supplied, Want,
    WhenSeveral,
    evidence::{CheckedClaim, Evidence},
    placed::Placed,
    progress::{Progress, Stop},
    signatures::SIGNATURE,
};
use crate::{
    check::{Check, CheckName},
    json::Json,
    key::Key,
    source::{Source, Unreadable},
};

const FORMAT: &str = "x402.exchange";
const MESSAGE: PartKind = PartKind { name: "an x402 message", when_several: WhenSeveral::Any };
const AGREEMENT: CheckName = CheckName::new("agreement", "Messages agree");

pub(super) struct X402;

/// The one challenge in a file, in any form that the verifier reads.
#[cfg(feature = "issue")]
pub(crate) fn challenge_in(file: &Json<'_>) -> Option<Json<'static>> {
    let mut found =
        messages::in_file(file).ok()?.into_iter().filter(|message| message.sort == Sort::Challenge);
    found.next().filter(|_| found.next().is_none()).map(|message| message.json.clone().into_owned())
}

/// All that a payment of version 1 says of the entry which it answers.
fn way_to_pay(stated: &Json<'_>, payee: &Json<'_>) -> Option<PartId> {
    Some(clues::fingerprint(&[stated.at("/scheme"), stated.at("/network"), payee])?.0)
}

impl Format for X402 {
    fn recognises(&self, content: &Content<'_>) -> bool {
        content.as_json().is_some_and(|file| match messages::in_file(&file) {
            Ok(messages) => messages.iter().any(Message::holds_signature),
            Err(_) => messages::exchanges(&file).iter().any(messages::is_signed),
        })
    }

    fn extracts(&self, source: &Source<'_>) -> Vec<Extract> {
        let text = source.text;
        let start = text.trim_start();
        let may_be_har =
            start.starts_with('{') && memchr::memmem::find(text.as_bytes(), b"\"entries\"").is_some();
        if !may_be_har && !wire::may_be_in(text) {
            return vec![];
        }
        // Other JSON holds nothing but the proof, and is not worth parsing twice.
        let may_wrap = may_be_har || start.starts_with('"');
        let file = may_wrap.then(|| Json::parse(text).ok()).flatten().unwrap_or_else(|| text.into());
        let mut exchanges = messages::exchanges(&file);
        let has_named_header = exchanges.iter().flatten().any(|header| header.kind.is_some());
        exchanges.retain(messages::is_signed);
        let mut extracts: Vec<Extract> = exchanges.iter().map(wire::as_lines).map(Ok).collect();
        // Any other text with no named header is a list or a proof, and is read as that.
        if has_named_header || file.is_har() {
            extracts.extend(strays::beside(&exchanges, file.as_str().unwrap_or(text), source.bytes));
        }
        extracts
    }

    fn has_trace_in(&self, text: &str) -> bool {
        !traces::in_text(text).is_empty()
    }

    fn part_kind(&self, json: &Json<'_>) -> Option<PartKind> {
        messages::in_file(json).is_ok_and(|messages| !messages.is_empty()).then_some(MESSAGE)
    }

    fn part_ids(&self, part: &Part<'_>) -> Vec<PartId> {
        let messages = messages::in_file(&part.json).unwrap_or_default();
        let [Message { sort: Sort::Challenge, json, .. }] = &messages[..] else { return vec![] };
        let of_first_version =
            json.at("/accepts").items().iter().filter(|entry| entry.get("maxAmountRequired").is_some());
        of_first_version.filter_map(|entry| way_to_pay(entry, entry.at("/payTo"))).collect()
    }

    fn wants(&self, content: &Content<'_>, _: &[Part<'_>]) -> Vec<Want> {
        let Some(file) = content.as_json() else { return vec![] };
        let messages = messages::in_file(&file).unwrap_or_default();
        if messages.iter().any(|it| matches!(it.sort, Sort::Challenge | Sort::Requirements)) {
            return vec![];
        }
        let lacking =
            messages.iter().filter(|it| it.sort == Sort::Payment && Payment::lacks_token(it.placed(), None));
        let ids =
            lacking.map(|payment| way_to_pay(&payment.json, payment.json.at("/payload/authorization/to")));
        ids.map(|id| Want { kind: MESSAGE, id, is_lacking: true }).collect()
    }

    /// A seller has many challenges, and only the payment's signature shows which it answers.
    fn takes(&self, content: &Content<'_>, file: &Supplied) -> bool {
        let (Some(own), Ok(part)) = (content.as_json(), file.open(&mut 0)) else { return false };
        let supplied = messages::in_file(&part.json).unwrap_or_default();
        let [challenge @ Message { sort: Sort::Challenge, .. }] = &supplied[..] else { return false };
        let entries = challenge.placed().child("/accepts").items();
        let is_proved =
            |it: &Message<'_>| it.sort == Sort::Payment && !Payment::lacks_token(it.placed(), Some(&entries));
        let url = Clues::of_message(&challenge.json).url;
        let is_same_url = |it: &Message<'_>| may_agree(Clues::of_message(&it.json).url, url);
        entries.len() <= MOST_ENTRIES
            && !strays::are_in(&part.json, part.bytes, &supplied)
            && messages::in_file(&own)
                .is_ok_and(|messages| messages.iter().all(is_same_url) && messages.iter().any(is_proved))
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

fn check<'f>(file: &'f Json<'f>, context: &Context<'f>) -> Result<CheckedClaim, Stop> {
    Placed::alone(file).require_unique_members()?;
    let mut messages = messages::in_file(file)?;
    let own = messages.len();
    // Of any kind, since another format's message can carry ours too.
    let parts = context.parts.iter().filter(|part| X402.part_kind(&part.json).is_some());
    for (index, part) in parts.clone().enumerate() {
        Placed::alone(&part.json).require_unique_members().map_err(|fault| fault.blaming(part.name))?;
        let under =
            |message: Message<'f>| Message { path: format!("/supplied/{index}{}", message.path), ..message };
        messages.extend(messages::in_file(&part.json)?.into_iter().map(under));
    }
    let trust = context.trust;
    let mut signatures = Progress::default();
    let mut exchange = Exchange::read(&messages, trust, &mut signatures)?;
    let mut agreement = exchange.check_agreement();
    let mut files =
        [(file, context.source.bytes)].into_iter().chain(parts.map(|part| (&part.json, part.bytes)));
    if files.any(|(json, bytes)| strays::are_in(json, bytes, &messages)) {
        agreement.lack(OTHER_PROOF_UNCHECKED);
    }
    let anchors = exchange.anchors(trust, &mut signatures);
    let checks = vec![
        signatures.finish(SIGNATURE, "Every signature is valid, and nothing signed has changed."),
        agreement
            .finish(AGREEMENT, "What the messages say of the terms, the address and the payer is the same."),
        trust.check_signers(&anchors),
    ];

    let payer = exchange.receipt.as_ref().and_then(|receipt| receipt.payer()?.parse::<Key>().ok());
    let named = payer.map(|key| trust.signer("payer", key));
    let mut claim = claim::of(&exchange);
    claim.unsigned = match checks.iter().any(Check::is_lacking) {
        true => vec![String::new()],
        false => unsigned(file, &messages[..own], &exchange),
    };
    let signers = anchors.iter().map(|anchor| trust.signer(anchor.role, anchor.key)).chain(named).collect();
    Ok(CheckedClaim { checks, signers, claim })
}

/// Pointers go on into the messages that had to be decoded.
fn unsigned(file: &Json<'_>, messages: &[Message<'_>], exchange: &Exchange<'_>) -> Vec<String> {
    let of_items = exchange.offers.iter().chain(&exchange.receipt).flat_map(|item| &item.signed_pointers);
    let of_payment = exchange.payment.iter().flat_map(|payment| &payment.signed_pointers);
    let carriers = messages.iter().filter_map(|message| message.carrier.as_ref());
    let signed = of_items.chain(of_payment).chain(&exchange.tied).chain(carriers).cloned().collect();
    let decoded =
        messages.iter().filter(|message| matches!(message.json, Held::Decoded(_))).map(Message::placed);
    let documents = file.is_object().then(|| Placed::alone(file)).into_iter().chain(decoded);
    documents.flat_map(|document| document.all_but(&signed)).collect()
}
