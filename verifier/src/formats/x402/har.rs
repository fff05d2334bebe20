//! Finds x402's exchanges in a HAR file.

use std::collections::BTreeMap;

use super::{
    clues::{Clues, MOST_TOKENS_TRIED, keep_those_of_its_token, may_be_in_token_of},
    wire::{Exchange, Header, Kind, MOST_COPIED_BYTES, body_as_challenge, has, header},
};
use crate::{formats::buried::encoded_har_body, json::Json, time::Time};

/// A payment's challenge is looked for among so many earlier ones for its address.
const REACH: usize = 1024;

struct Asked {
    /// Empty if the file does not show it.
    challenge: Exchange,
    clues: Clues,
    /// Whether it is neither paid nor asked anew.
    is_open: bool,
    /// Its place among the exchanges, for as long as it is one of its own.
    place: Option<usize>,
}

fn clues_of(exchange: &Exchange, kind: Kind) -> Clues {
    exchange.iter().find(|header| header.kind == Some(kind)).and_then(Clues::of).unwrap_or_default()
}

/// Requests to one address may overlap, so a payment takes the latest challenge that fits it, an open one first.
/// One that fits none is held to the latest that is open, unless its own may have been missed.
fn answered<'a>(earlier: &'a mut [Asked], paid: &Exchange) -> Option<&'a mut Asked> {
    let latest = earlier.len().checked_sub(1)?;
    let paying = clues_of(paid, Kind::Payment);
    let answer = clues_of(paid, Kind::Settlement);
    let fits = |place: &usize| {
        paying.may_answer(&earlier[*place].clues) && answer.may_share_purchase(&earlier[*place].clues)
    };
    let is_saved = |place: &usize| !earlier[*place].challenge.is_empty();
    let in_reach = || (0..=latest).rev().take(REACH);
    let mut fitting: Vec<usize> = in_reach().filter(is_saved).filter(fits).collect();
    let payment = paid.iter().find(|header| header.kind == Some(Kind::Payment))?;
    keep_those_of_its_token(payment, &mut fitting, |place| {
        (&earlier[place].challenge[0], &earlier[place].clues)
    });
    let is_open = |place: &usize| earlier[*place].is_open;
    let may_be_unsaved = is_version_1(payment);
    let unsaved: Vec<usize> = in_reach().filter(|place| may_be_unsaved && !is_saved(place)).collect();
    if !unsaved.is_empty() {
        fitting.sort_by_key(|place| !is_open(place));
        fitting.truncate(MOST_TOKENS_TRIED);
        fitting.retain(|place| may_be_in_token_of(payment, &earlier[*place].challenge[0]));
    }
    let may_be_out_of_reach = latest.checked_sub(REACH).as_ref().is_some_and(is_open);
    let open_saved = || in_reach().filter(is_open).find(is_saved).filter(|_| !may_be_out_of_reach);
    let open_own = fitting.iter().chain(&unsaved).copied().find(is_open);
    let place = open_own.or(fitting.first().copied()).or_else(open_saved)?;
    earlier.get_mut(place)
}

/// With their places in the file, which need not be in the order of time.
fn entries_in_order<'a>(har: &'a Json<'a>) -> Vec<(usize, &'a Json<'a>)> {
    let start = |entry: &Json<'_>| entry.text("/startedDateTime").and_then(Time::parse);
    let mut entries: Vec<_> = har.at("/log/entries").items().iter().enumerate().collect();
    if entries.iter().all(|(_, entry)| start(entry).is_some()) {
        entries.sort_by_cached_key(|(_, entry)| start(entry));
    }
    entries
}

/// A payment goes with an earlier challenge for the same method and URL.
pub(super) fn exchanges(har: &Json<'_>) -> Vec<Exchange> {
    let mut exchanges: Vec<Exchange> = vec![];
    let mut challenges: BTreeMap<_, Vec<Asked>> = BTreeMap::new();
    let mut copied = 0;
    for (index, entry) in entries_in_order(har) {
        let (challenge, paid): (Exchange, Exchange) =
            of_entry(entry, index).into_iter().partition(|header| header.kind == Some(Kind::Challenge));
        let target = (entry.text("/request/method"), entry.text("/request/url"));
        let is_paying = has(&paid, Kind::Payment);
        let is_unsaved = challenge.is_empty() && asks_unseen(entry, &paid);
        let earlier = challenges.get_mut(&target).filter(|_| is_paying && copied < MOST_COPIED_BYTES);
        match earlier.and_then(|earlier| answered(earlier, &paid)) {
            Some(asked) => {
                let whole = [&asked.challenge[..], &paid].concat();
                copied += whole.iter().map(|header| header.value.len()).sum::<usize>();
                let is_replaced =
                    !challenge.is_empty() || (is_unsaved && asked.challenge.iter().all(is_version_1));
                asked.is_open &= !is_replaced && !is_accepted(entry, &paid);
                match asked.place.take() {
                    Some(place) => exchanges[place] = whole,
                    None => exchanges.push(whole),
                }
            }
            None if !paid.is_empty() => exchanges.push(paid),
            None => {}
        }
        if is_unsaved || !challenge.is_empty() {
            // A refused payment's answer repeats the challenge, and is no exchange of its own.
            let place = (!is_paying && !is_unsaved).then_some(exchanges.len());
            exchanges.extend(place.map(|_| challenge.clone()));
            let clues = clues_of(&challenge, Kind::Challenge);
            challenges.entry(target).or_default().push(Asked { challenge, clues, is_open: true, place });
        }
    }
    exchanges
}

fn is_accepted(entry: &Json<'_>, paid: &Exchange) -> bool {
    let settlement = paid.iter().find(|header| header.kind == Some(Kind::Settlement));
    match settlement.and_then(Header::message) {
        Some(settlement) => *settlement.at("/success") == Json::Bool(true),
        None => matches!(entry.at("/response/status").as_u64(), Some(200..300)),
    }
}

/// Of an entry that shows no challenge: whether its answer may have held one. Only version 1 puts that in the body.
fn asks_unseen(entry: &Json<'_>, paid: &Exchange) -> bool {
    let has_body = entry.text("/response/content/text").is_some_and(|text| !text.is_empty());
    let mut payments = paid.iter().filter(|header| header.kind == Some(Kind::Payment));
    is_402(entry) && payments.all(|payment| is_version_1(payment) && !has_body)
}

fn is_version_1(header: &Header) -> bool {
    header.message().is_some_and(|message| message.at("/x402Version").as_u64() == Some(1))
}

fn is_402(entry: &Json<'_>) -> bool {
    entry.at("/response/status").as_u64() == Some(402)
}

fn of_entry(entry: &Json<'_>, index: usize) -> Exchange {
    let mut found = vec![];
    for side in ["/request/headers", "/response/headers"] {
        for (place, line) in entry.at(side).items().iter().enumerate() {
            let path = || Some(format!("/log/entries/{index}{side}/{place}/value"));
            found.extend(
                line.text("/name")
                    .zip(line.text("/value"))
                    .and_then(|(name, value)| header(name, value, path())),
            );
        }
    }
    if let Some(text) =
        entry.text("/response/content/text").filter(|_| is_402(entry) && !has(&found, Kind::Challenge))
    {
        let decoded = encoded_har_body(entry.at("/response/content"));
        let path = format!("/log/entries/{index}/response/content/text");
        found.extend(body_as_challenge(decoded.as_deref().unwrap_or(text).trim(), Some(path)));
    }
    found
}
