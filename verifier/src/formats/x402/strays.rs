//! The proofs in a file that are not among the x402 messages which were read. None of them may go unseen.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
};

use super::{
    X402,
    messages::{self, Message, Sort, sort_of},
    traces,
    wire::{Exchange, Header, OFFERS},
};
use crate::{
    crypto::Sha256,
    formats::{
        Content, Extract, Format,
        buried::{self, Finder, is_proof},
    },
    json::Json,
    source::Unreadable,
};

/// The hashes of the messages that were read, each with the exchanges that it was read in.
type Read = BTreeMap<Sha256, BTreeSet<usize>>;

#[derive(Default)]
struct Strays<'a> {
    exchanges: &'a [Exchange],
    /// Without their padding.
    header_values: BTreeSet<&'a str>,
    /// A file may show a message twice: as it was sent, and decoded.
    read: OnceCell<Read>,
    /// The hashes of what was found, and of the messages in that: together, and each alone.
    taken: BTreeSet<Sha256>,
    found: Vec<String>,
    /// Those of the challenges that were passed by. Their signatures are no payment's.
    offers: Vec<String>,
    /// The signatures of what seem to be payments, whether or not those could be read.
    traces: BTreeSet<String>,
    /// The same of other formats' tokens.
    token_traces: BTreeSet<String>,
}

/// Those of a log or a HAR file that are outside these exchanges.
pub(super) fn beside(exchanges: &[Exchange], text: &str, bytes: &[u8]) -> Vec<Extract> {
    let headers = || exchanges.iter().flatten();
    let header_values = headers().map(|header| header.value.trim_end_matches('=')).collect();
    let mut strays = Strays { exchanges, header_values, ..Strays::default() };
    buried::search(text, &mut strays);
    strays.add_traces_in_any_encoding(bytes);
    let in_headers = headers().filter_map(Header::message).map(|it| it.canonical());
    let in_found = strays.found.iter().flat_map(|it| messages_in(it)).chain(strays.found.iter().cloned());
    let is_damaged = strays.has_trace_beyond(in_headers.chain(in_found));
    strays.found.into_iter().map(Ok).chain(is_damaged.then_some(Err(Unreadable::DamagedPayment))).collect()
}

/// Whether a file holds another proof beside these messages.
pub(super) fn are_in(file: &Json<'_>, bytes: &[u8], messages: &[Message<'_>]) -> bool {
    let read: Read = messages.iter().map(|message| (hash(&message.json), [0].into())).collect();
    let mut strays = Strays { read: read.into(), ..Strays::default() };
    match file.as_str() {
        Some(text) => buried::search(text, &mut strays),
        None => buried::search(&file.canonical(), &mut strays),
    }
    strays.add_traces_in_any_encoding(bytes);
    // A file that is one token finds itself.
    strays.found.iter().any(|found| Some(&**found) != file.as_str())
        || strays.has_trace_beyond(messages.iter().map(|message| message.json.canonical()))
}

/// The x402 messages in a proof that was found, as text.
fn messages_in(proof: &str) -> Vec<String> {
    let json = Json::parse(proof).unwrap_or_default();
    messages::in_file(&json).unwrap_or_default().iter().map(|message| message.json.canonical()).collect()
}

fn read_in(exchanges: &[Exchange]) -> Read {
    let mut read = Read::new();
    for (place, exchange) in exchanges.iter().enumerate() {
        for message in exchange.iter().filter_map(Header::message) {
            read.entry(hash(&message)).or_default().insert(place);
        }
    }
    read
}

fn hash(json: &Json<'_>) -> Sha256 {
    Sha256::of(&json.canonical_bytes())
}

fn hash_together(messages: &[Message<'_>]) -> Sha256 {
    Sha256::of(&messages.iter().flat_map(|message| hash(&message.json).0).collect::<Vec<_>>())
}

impl Finder for Strays<'_> {
    fn knows(&self, word: &str) -> bool {
        self.header_values.contains(word)
    }

    fn see_text(&mut self, text: &str) {
        self.traces.extend(traces::in_text(text));
    }

    fn see_token_trace(&mut self, trace: String) {
        self.token_traces.insert(trace);
    }

    fn see_token(&mut self, token: &str) {
        self.take(token.into());
    }

    fn see_object<'j>(&mut self, object: Json<'j>) -> Option<Json<'j>> {
        let content = Content::Document(object);
        let is_x402 = X402.recognises(&content);
        let is_other_proof = !is_x402 && is_proof(&content);
        let mut object = content.into_document()?;
        if is_other_proof {
            self.take(object.to_pretty());
            return None;
        } else if is_x402 {
            self.take_if_unread(&object);
        }
        let own_signed_parts = sort_of(&object)
            .map(|sort| if sort == Sort::Item { "/signature" } else { "/extensions/offer-receipt" });
        if let Some(parts) = own_signed_parts.and_then(|pointer| object.at_mut(pointer)) {
            *parts = Json::Null;
        }
        Some(object)
    }
}

impl Strays<'_> {
    /// PowerShell appends UTF-16 to a log in UTF-8, and the reverse. Without its zero bytes, each is plain ASCII.
    fn add_traces_in_any_encoding(&mut self, bytes: &[u8]) {
        if bytes.contains(&0) {
            let ascii: String =
                bytes.iter().filter(|byte| (1..128).contains(*byte)).copied().map(char::from).collect();
            let mut other = Strays::default();
            buried::search(&ascii, &mut other);
            self.traces.extend(other.traces);
            self.token_traces.extend(other.token_traces);
            self.token_traces.extend(other.found.iter().flat_map(|proof| buried::token_traces(proof)));
        }
    }

    /// Whether it has seen a trace that is in none of these texts.
    fn has_trace_beyond(&self, texts: impl Iterator<Item = String>) -> bool {
        let mut texts = texts.chain(self.offers.iter().cloned());
        let mut left: BTreeSet<&str> = self.traces.iter().map(String::as_str).collect();
        let mut tokens_left = self.token_traces.clone();
        while !(left.is_empty() && tokens_left.is_empty()) {
            let Some(text) = texts.next() else { return true };
            traces::in_message(&text).for_each(|trace| _ = left.remove(trace));
            if !tokens_left.is_empty() {
                buried::token_traces(&text).for_each(|trace| _ = tokens_left.remove(&trace));
            }
        }
        false
    }

    /// The whole wrapper is taken, since it may hold the terms that a payment must meet, even one that was read.
    fn take_if_unread(&mut self, wrapper: &Json<'_>) {
        let messages = messages::in_file(wrapper).unwrap_or_default();
        let challenges = messages.iter().filter(|it| it.sort == Sort::Challenge);
        self.offers.extend(challenges.map(|it| it.json.at(OFFERS).canonical()));
        let read = self.read.get_or_init(|| read_in(self.exchanges));
        let places = |it: &Message<'_>| read.get(&hash(&it.json));
        let (terms, others): (Vec<_>, Vec<_>) =
            messages.iter().partition(|it| matches!(it.sort, Sort::Challenge | Sort::Requirements));
        let places_of_terms: Vec<_> = terms.into_iter().map(places).collect();
        let has_met_terms = |own: &BTreeSet<usize>| {
            places_of_terms.iter().all(|it| it.is_some_and(|it| !it.is_disjoint(own)))
        };
        let is_new = |it: &Message<'_>| it.holds_signature() && !places(it).is_some_and(has_met_terms);
        if others.into_iter().any(is_new) && self.taken.insert(hash_together(&messages)) {
            self.take(wrapper.to_pretty());
            self.taken.extend(messages.chunks(1).map(hash_together));
        }
    }

    fn take(&mut self, proof: String) {
        if self.taken.insert(Sha256::of(proof.as_bytes())) {
            self.found.push(proof);
        }
    }
}
