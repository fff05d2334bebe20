//! The messages of one exchange, whatever they were wrapped in.

use std::ops::Deref;

use super::{
    har, pairing,
    wire::{self, Header, Kind, OFFERS, RECEIPT},
};
use crate::{
    check::Fault,
    formats::{jws, placed::Placed},
    json::{Json, ShapeError, child_pointer, object},
};

/// Where A2A and MCP keep them, below whichever object carries the message.
const CARRIERS: [(&str, &str); 6] = [
    ("metadata", "x402.payment.required"),
    ("metadata", "x402.payment.payload"),
    ("metadata", "x402.payment.receipts"),
    ("_meta", "x402/payment"),
    ("_meta", "x402/payment-response"),
    ("", "paymentPayload"),
];
/// Where a facilitator's request may have the payment as its header's value.
const ENCODED_PAYMENTS: [&str; 2] = ["/paymentHeader", "/paymentPayload"];
/// Where JSON-RPC and A2A put a call, a task or an update.
const BODIES: [&str; 6] = ["", "/params", "/result", "/task", "/result/task", "/result/statusUpdate"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sort {
    Challenge,
    /// A facilitator's `paymentRequirements`: one entry of a challenge.
    Requirements,
    Payment,
    Settlement,
    /// An offer or a receipt on its own.
    Item,
}

pub(super) enum Held<'a> {
    InFile(&'a Json<'a>),
    Decoded(Json<'a>),
}

impl<'a> Deref for Held<'a> {
    type Target = Json<'a>;

    fn deref(&self) -> &Json<'a> {
        match self {
            Self::InFile(json) => json,
            Self::Decoded(json) => json,
        }
    }
}

pub(super) struct Message<'a> {
    pub sort: Sort,
    /// Its pointer in the file, or a name of its own if it had to be decoded.
    pub path: String,
    pub json: Held<'a>,
    /// The header of a HAR file that holds it.
    pub carrier: Option<String>,
}

impl Message<'_> {
    pub fn placed(&self) -> Placed<'_> {
        Placed { path: self.path.clone(), json: &self.json }
    }

    pub fn holds_signature(&self) -> bool {
        match self.sort {
            Sort::Payment | Sort::Item => true,
            Sort::Challenge => !self.json.at(OFFERS).items().is_empty(),
            Sort::Settlement => !self.json.at(RECEIPT).is_null(),
            Sort::Requirements => false,
        }
    }
}

pub(super) fn sort_of(json: &Json<'_>) -> Option<Sort> {
    let has = |name| json.get(name).is_some();
    if has("x402Version") && json.at("/payload").is_object() {
        Some(Sort::Payment)
    } else if has("x402Version") && matches!(json.get("accepts"), Some(Json::Array(_))) {
        Some(Sort::Challenge)
    } else if has("success") && has("transaction") && has("network") {
        Some(Sort::Settlement)
    } else {
        let is_item =
            matches!(json.text("/format"), Some("eip712" | "jws")) && json.text("/signature").is_some();
        is_item.then_some(Sort::Item)
    }
}

/// The exchanges of a file that is text, which stands as a JSON string here, or that is a HAR.
pub(super) fn exchanges(file: &Json<'_>) -> Vec<wire::Exchange> {
    match file {
        Json::String(text) => pairing::exchanges(wire::in_text(text)),
        _ if file.is_har() => har::exchanges(file),
        _ => vec![],
    }
}

/// An exchange that may hold a signature. A damaged one may.
pub(super) fn is_signed(exchange: &wire::Exchange) -> bool {
    let is_signed = |header: &Header| match decoded(header, false) {
        Ok(message) => message.holds_signature(),
        Err(_) => header.kind.is_some(),
    };
    exchange.iter().any(is_signed)
}

pub(super) fn in_file<'a>(file: &'a Json<'a>) -> Result<Vec<Message<'a>>, Fault> {
    if let Some(text) =
        file.as_str().filter(|text| jws::peek(text, 1).is_some_and(|it| it.get("resourceUrl").is_some()))
    {
        let json = Held::Decoded(object! { "format": "jws", "signature": text });
        return Ok(vec![Message { sort: Sort::Item, path: String::new(), json, carrier: None }]);
    }
    let mut found = exchanges(file);
    if found.len() > 1 && found.iter().any(is_signed) {
        found.retain(is_signed);
    }
    let headers = found.concat();
    if !headers.is_empty() {
        return headers
            .iter()
            .map(|header| decoded(header, headers.len() == 1 && file.as_str().is_some()))
            .collect();
    }
    Ok(in_document(file))
}

fn decoded(header: &Header, is_alone: bool) -> Result<Message<'static>, Fault> {
    let (name, expected) = match header.kind {
        Some(Kind::Challenge) => ("/challenge", Some(Sort::Challenge)),
        Some(Kind::Payment) => ("/payment", Some(Sort::Payment)),
        Some(Kind::Settlement) => ("/settlement", Some(Sort::Settlement)),
        None => ("", None),
    };
    let path = if is_alone { "" } else { name };
    let json = header.message().unwrap_or_default();
    let sort = sort_of(&json).filter(|sort| expected.is_none_or(|expected| expected == *sort));
    let sort = sort.ok_or_else(|| {
        ShapeError::new(path, "this header's message in base64", &header.value.as_str().into())
    })?;
    Ok(Message { sort, path: path.into(), json: Held::Decoded(json), carrier: header.path.clone() })
}

/// The pointers of the objects that may carry a message.
fn envelopes(file: &Json<'_>) -> Vec<String> {
    let mut pointers = vec![];
    for body in BODIES.into_iter().filter(|body| file.at(body).is_object()) {
        pointers.extend(["", "/message", "/status/message"].map(|place| format!("{body}{place}")));
        pointers.extend(item_pointers(file, &format!("{body}/history")));
    }
    pointers.retain(|pointer| file.at(pointer).is_object());
    pointers
}

fn item_pointers(file: &Json<'_>, list: &str) -> impl Iterator<Item = String> {
    (0..file.at(list).items().len()).map(move |index| format!("{list}/{index}"))
}

fn encoded_payment(file: &Json<'_>, pointer: &str) -> Option<Message<'static>> {
    let value = file.text(pointer)?.into();
    decoded(&Header { kind: Some(Kind::Payment), value, path: Some(pointer.into()) }, false).ok()
}

fn in_document<'a>(file: &'a Json<'a>) -> Vec<Message<'a>> {
    let at = |path: String, sort| Message { sort, json: Held::InFile(file.at(&path)), path, carrier: None };
    if let Some(sort) = sort_of(file) {
        return vec![at(String::new(), sort)];
    }
    let mut messages = vec![];
    for envelope in envelopes(file) {
        for (parent, name) in CARRIERS {
            let parent = if parent.is_empty() { envelope.clone() } else { child_pointer(&envelope, parent) };
            let path = child_pointer(&parent, name);
            let paths: Vec<String> = item_pointers(file, &path).chain([path.clone()]).collect();
            messages.extend(
                paths
                    .into_iter()
                    .filter_map(|path| Some((sort_of(file.at(&path))?, path)))
                    .map(|(sort, path)| at(path, sort)),
            );
        }
    }
    messages.extend(ENCODED_PAYMENTS.into_iter().find_map(|pointer| encoded_payment(file, pointer)));
    // A task lists its failed tries too, which nobody signed.
    let succeeded = |it: &Message<'_>| *it.json.at("/success") == Json::Bool(true);
    if messages.iter().any(|it| it.sort == Sort::Settlement && succeeded(it)) {
        messages.retain(|it| it.sort != Sort::Settlement || succeeded(it) || it.holds_signature());
    }
    if !messages.is_empty() && file.at("/paymentRequirements").is_object() {
        messages.push(at("/paymentRequirements".into(), Sort::Requirements));
    }
    messages
}
