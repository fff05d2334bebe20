//! Which messages of a text log belong together. Requests overlap and logs are cut, so content counts before position.

use std::{collections::BTreeSet, ops::Range};

use super::wire::{Exchange, Header, Kind, MOST_COPIED_BYTES, RECEIPT};
use crate::{crypto::Sha256, formats::jws, json::Json, key::any_base64};

/// A payment's challenge and settlement are looked for among this many messages on each side.
pub(super) const REACH: usize = 64;

/// What a message says of the exchange that it is in. None of it is verified yet.
#[derive(Default)]
pub(super) struct Clues {
    /// Those that a challenge asks, or the one that a payment pays.
    prices: BTreeSet<Sha256>,
    url: Option<Sha256>,
    payer: Option<Sha256>,
}

/// The hash of some members, whatever their case.
fn fingerprint(members: &[&Json<'_>]) -> Option<Sha256> {
    let texts: Vec<&str> = members.iter().map(|member| member.as_str()).collect::<Option<_>>()?;
    Some(Sha256::of(texts.join(" ").to_ascii_lowercase().as_bytes()))
}

impl Clues {
    pub fn may_answer(&self, asked: &Self) -> bool {
        self.prices.is_subset(&asked.prices) && may_agree(asked.url, self.url)
    }

    pub fn of(header: &Header) -> Option<Self> {
        let text = String::from_utf8(any_base64(&header.value)?).ok()?;
        let message = Json::parse(&text).ok()?;
        let receipt = message.at(RECEIPT);
        let in_jws = receipt.text("/signature").and_then(|token| jws::peek(token, 1));
        let receipt = in_jws.as_ref().unwrap_or(receipt.at("/payload"));
        let first = |places: &[&Json<'_>]| places.iter().find_map(|place| fingerprint(&[place]));

        let entries = message.at("/accepts").items().iter().chain(message.get("accepted"));
        let asked = entries.filter_map(|entry| {
            let amount = entry.get("amount").unwrap_or(entry.at("/maxAmountRequired"));
            fingerprint(&[entry.at("/scheme"), entry.at("/network"), entry.at("/payTo"), amount])
        });
        let transfer = message.at("/payload/authorization");
        let paid_in_version_1 = fingerprint(&[
            message.at("/scheme"),
            message.at("/network"),
            transfer.at("/to"),
            transfer.at("/value"),
        ]);
        let permit = message.at("/payload/permit2Authorization");
        Some(Self {
            prices: asked.chain(paid_in_version_1).collect(),
            url: first(&[
                message.at("/resource/url"),
                message.at("/accepts/0/resource"),
                receipt.at("/resourceUrl"),
            ]),
            payer: first(&[
                transfer.at("/from"),
                permit.at("/from"),
                receipt.at("/payer"),
                message.at("/payer"),
            ]),
        })
    }
}

fn may_agree(one: Option<Sha256>, other: Option<Sha256>) -> bool {
    one.zip(other).is_none_or(|(one, other)| one == other)
}

/// The places of a payment and of what goes with it.
struct Purchase {
    challenge: Option<usize>,
    payment: usize,
    settlement: Option<usize>,
}

struct Log<'a> {
    headers: &'a [Header],
    clues: Vec<Clues>,
    taken: BTreeSet<usize>,
}

impl Log<'_> {
    fn of_kind(&self, kind: Kind, places: Range<usize>) -> impl DoubleEndedIterator<Item = usize> {
        places.filter(move |place| self.headers.get(*place).is_some_and(|header| header.kind == Some(kind)))
    }

    /// A receipt names no price, so it is taken to answer a later try by the same payer where too few remain for both.
    fn seems_refused(&self, payment: usize) -> bool {
        let own = &self.clues[payment];
        let is_alike = |place: &usize| {
            let other = &self.clues[*place];
            !self.taken.contains(place) && may_agree(other.payer, own.payer) && may_agree(other.url, own.url)
        };
        let later =
            |kind| self.of_kind(kind, payment + 1..payment + REACH).filter(is_alike).collect::<Vec<_>>();
        let tries = later(Kind::Payment);
        let answers = later(Kind::Settlement);
        tries.first().zip(answers.first()).is_some_and(|(retry, answer)| retry < answer)
            && answers.len() <= tries.len()
    }

    fn pair_by_content(&mut self, payment: usize) -> Purchase {
        let paying = &self.clues[payment];
        let before = payment.saturating_sub(REACH)..payment;
        let challenges = self.of_kind(Kind::Challenge, before.clone()).rev();
        let challenges: Vec<usize> =
            challenges.filter(|place| paying.may_answer(&self.clues[*place])).collect();
        let challenge_for =
            |url| challenges.iter().copied().find(|place| may_agree(self.clues[*place].url, url));
        let is_its_answer = |place: &usize| {
            let Clues { url, payer, .. } = self.clues[*place];
            let is_asked_for = challenges.is_empty() || challenge_for(url).is_some();
            !self.taken.contains(place)
                && may_agree(payer, paying.payer)
                && may_agree(url, paying.url)
                && is_asked_for
        };
        // A browser's tools list an answer's headers before its request's.
        let earlier = self.of_kind(Kind::Settlement, before).rev();
        let settlement =
            self.of_kind(Kind::Settlement, payment..payment + REACH).chain(earlier).find(is_its_answer);
        let settlement = settlement.filter(|place| *place < payment || !self.seems_refused(payment));
        let challenge = challenge_for(settlement.and_then(|place| self.clues[place].url));
        self.taken.extend(challenge.into_iter().chain(settlement));
        Purchase { challenge, payment, settlement }
    }

    /// A neighbour that fits no payment at all is taken to be this one's, so that their difference is reported.
    fn add_neighbours(&mut self, purchase: &mut Purchase) {
        let payment = purchase.payment;
        let free = |kind, places| self.of_kind(kind, places).find(|place| !self.taken.contains(place));
        let challenge = free(Kind::Challenge, payment.saturating_sub(1)..payment);
        let challenge = challenge.filter(|place| may_agree(self.clues[*place].url, self.clues[payment].url));
        purchase.challenge = purchase.challenge.or(challenge);
        purchase.settlement = purchase.settlement.or(free(Kind::Settlement, payment + 1..payment + 2));
        self.taken.extend(purchase.challenge.into_iter().chain(purchase.settlement));
    }
}

/// Whether one message of each kind is one exchange. They are unless both their order and their content say otherwise.
fn is_one_exchange(headers: &[Header]) -> bool {
    let kinds: BTreeSet<_> = headers.iter().map(|header| header.kind).collect();
    if kinds.len() < headers.len() {
        return false;
    } else if headers.is_sorted_by_key(|header| header.kind) {
        return true;
    }
    let clues_of = |kind| headers.iter().find(|it| it.kind == Some(kind)).and_then(Clues::of);
    let [asked, paid, settled] = [Kind::Challenge, Kind::Payment, Kind::Settlement].map(clues_of);
    let urls: BTreeSet<_> =
        [&asked, &paid, &settled].into_iter().flatten().filter_map(|clues| clues.url).collect();
    urls.len() <= 1 && paid.zip(asked).is_none_or(|(paid, asked)| paid.may_answer(&asked))
}

pub(super) fn exchanges(mut headers: Vec<Header>) -> Vec<Exchange> {
    if is_one_exchange(&headers) {
        headers.sort_by_key(|header| header.kind);
        return Vec::from_iter((!headers.is_empty()).then_some(headers));
    }
    let clues = headers.iter().map(|header| Clues::of(header).unwrap_or_default()).collect();
    let mut log = Log { headers: &headers, clues, taken: BTreeSet::new() };
    let payments: Vec<usize> = log.of_kind(Kind::Payment, 0..headers.len()).collect();
    let mut purchases: Vec<Purchase> = payments.iter().map(|payment| log.pair_by_content(*payment)).collect();
    purchases.iter_mut().for_each(|purchase| log.add_neighbours(purchase));
    log.taken.extend(payments);

    let mut copied = 0;
    let mut groups: Vec<Vec<usize>> = vec![];
    for Purchase { challenge, payment, settlement } in purchases {
        copied += challenge.map_or(0, |place| headers[place].value.len());
        let challenge = challenge.filter(|_| copied < MOST_COPIED_BYTES);
        groups.push(challenge.into_iter().chain([payment]).chain(settlement).collect());
    }
    groups.extend((0..headers.len()).filter(|place| !log.taken.contains(place)).map(|place| vec![place]));
    groups.sort();
    groups.iter().map(|places| places.iter().map(|place| headers[*place].clone()).collect()).collect()
}
