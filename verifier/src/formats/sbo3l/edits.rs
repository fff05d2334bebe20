//! Which values of a broken capsule were edited, where its verified events hold a signed copy.

use super::{
    bundle::Bundle,
    envelope::REQUEST,
    execution::{self, Execution},
    structure::Capsule,
};
use crate::{
    json::{Json, child_pointer},
    policy::{Rules, chain::Chain},
};

/// A value that is not the one that was signed.
pub(crate) struct Edit {
    pub label: String,
    pub pointer: String,
    pub signed: String,
    pub found: String,
}

pub(super) fn find(capsule: &Capsule<'_>, bundle: &Bundle<'_>, is_request_changed: bool) -> Vec<Edit> {
    let mut edits = if is_request_changed { of_terms(capsule, bundle) } else { vec![] };
    if bundle.audit_event.event.ledger_index().is_some()
        && bundle.audit_event.event.actor == super::bundle::POLICY_ENGINE
    {
        edits.extend(of_execution(capsule, bundle));
    }
    edits
}

fn of_terms(capsule: &Capsule<'_>, bundle: &Bundle<'_>) -> Vec<Edit> {
    let request = &capsule.request;
    let signed = &bundle.audit_event.event.metadata;
    if capsule.rules() != Rules::Ours {
        return vec![];
    }
    let destination = capsule.json.at(REQUEST).at("/destination");
    let payee_member = ["recipient", "address"].into_iter().find(|name| destination.get(name).is_some());
    let payee_pointer = child_pointer("/destination", payee_member.unwrap_or("expected_recipient"));
    // A challenge may ask for less than the request's amount, and then the terms sign that.
    let amount = signed.text("/amount_usd").filter(|usd| {
        request.x402_payload.is_none() || request.amount.value.is_less_than(usd) || restores(capsule, usd)
    });
    let chain = signed.at("/chain_id").as_u64().map(|id| Chain::Evm(id).to_string());
    let copies = [
        ("Amount in USD", "/amount/value", amount, Some(request.amount.value.to_string())),
        ("Payee", &payee_pointer, signed.text("/recipient"), Some(request.payee())),
        ("Chain", "/chain", chain.as_deref(), Some(Chain::of(&request.chain).to_string())),
        (
            "Token contract",
            "/destination/token_address",
            signed.text("/asset"),
            request.to.token_contract.map(|it| it.to_string()),
        ),
    ];
    let edit = |(label, pointer, signed, found): (&str, &str, Option<&str>, Option<String>)| {
        let (signed, found) = signed.zip(found).filter(|(signed, found)| signed != found)?;
        Some(Edit { label: label.into(), pointer: [REQUEST, pointer].concat(), signed: signed.into(), found })
    };
    copies.into_iter().filter_map(edit).collect()
}

/// Whether the request has its signed hash again once its amount is this.
fn restores(capsule: &Capsule<'_>, usd: &str) -> bool {
    let mut request = capsule.json.at(REQUEST).clone();
    if let Some(amount) = request.at_mut("/amount/value") {
        *amount = usd.to_owned().into();
    }
    request.hash().is(&capsule.outer.request.request_hash)
}

/// Our issuer writes the execution block from the last execution event, so that event is its signed copy.
fn of_execution(capsule: &Capsule<'_>, bundle: &Bundle<'_>) -> Vec<Edit> {
    let last = bundle
        .chain
        .last()
        .map(|signed| &signed.event)
        .filter(|event| event.id != bundle.receipt.audit_event_id);
    let Ok(latest) = last.map(|event| Execution::from_metadata(event.metadata)).transpose() else {
        return vec![];
    };
    let mut edits = vec![];
    compare("/execution", &execution::block(latest.as_ref()), capsule.json.at("/execution"), &mut edits);
    edits
}

fn compare(pointer: &str, signed: &Json<'_>, found: &Json<'_>, edits: &mut Vec<Edit>) {
    for (name, signed) in signed.members() {
        let pointer = child_pointer(pointer, name);
        let found = found.get(name).unwrap_or(&Json::Null);
        if signed.is_object() && found.is_object() {
            compare(&pointer, signed, found, edits);
        } else if signed != found {
            let label = format!("Execution: {}", name.replace('_', " "));
            edits.push(Edit { label, pointer, signed: signed.describe(), found: found.describe() });
        }
    }
}
