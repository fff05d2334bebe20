//! Which messages of a text log belong together. Requests overlap and logs are cut, so content counts before position.

use std::{
    cell::Cell,
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use super::{
    payment::Payment,
    terms,
    wire::{Exchange, Header, Kind, MOST_COPIED_BYTES, OFFERS, RECEIPT},
};
use crate::{
    crypto::Sha256,
    formats::{jws, placed::Placed},
    json::Json,
};

/// A payment's challenge and settlement are looked for among this many messages on each side.
pub(super) const REACH: usize = 64;
/// How many messages may be read in all to tell which payments were refused. After that, answers go in order.
const REFUSAL_STEPS: usize = 20_000_000;
/// Each costs the recovery of a signature.
const MOST_TOKENS_TRIED: usize = 4;

/// What a message says of the exchange that it is in. None of it is verified yet.
#[derive(Default)]
pub(super) struct Clues {
    /// Those that a challenge asks, or the one that a payment pays.
    prices: BTreeSet<Sha256>,
    url: Option<Sha256>,
    payer: Option<Sha256>,
    /// That of a payment or a settlement.
    chain_id: Option<u64>,
}

/// The hash of some members, whatever their case.
pub(super) fn fingerprint(members: &[&Json<'_>]) -> Option<Sha256> {
    let texts: Vec<&str> = members.iter().map(|member| member.as_str()).collect::<Option<_>>()?;
    Some(Sha256::of(texts.join(" ").to_ascii_lowercase().as_bytes()))
}

impl Clues {
    pub fn may_answer(&self, asked: &Self) -> bool {
        self.prices.is_subset(&asked.prices) && may_agree(asked.url, self.url)
    }

    /// Whether a payment or a settlement may be about the same purchase as this one.
    pub fn may_share_purchase(&self, other: &Self) -> bool {
        may_agree(self.payer, other.payer)
            && may_agree(self.url, other.url)
            && may_agree(self.chain_id, other.chain_id)
    }

    pub fn of(header: &Header) -> Option<Self> {
        let message = header.message()?;
        let receipt = message.at(RECEIPT);
        let in_jws = receipt.text("/signature").and_then(|token| jws::peek(token, 1));
        let receipt = in_jws.as_ref().unwrap_or(receipt.at("/payload"));
        let first = |places: &[&Json<'_>]| places.iter().find_map(|place| fingerprint(&[place]));

        let price = |entry: &Json<'_>, asset: &Json<'_>| {
            let amount = entry.get("amount").unwrap_or(entry.at("/maxAmountRequired"));
            fingerprint(&[entry.at("/scheme"), entry.at("/network"), entry.at("/payTo"), amount, asset])
        };
        // A payment of version 1 names no asset.
        let any_asset = Json::from("");
        let entries = message.at("/accepts").items();
        let in_any_asset = entries.iter().filter_map(|entry| price(entry, &any_asset));
        let named = entries
            .iter()
            .chain(message.get("accepted"))
            .filter_map(|entry| price(entry, entry.at("/asset")));
        let asked = named.chain(in_any_asset);
        let transfer = message.at("/payload/authorization");
        let paid_in_version_1 = fingerprint(&[
            message.at("/scheme"),
            message.at("/network"),
            transfer.at("/to"),
            transfer.at("/value"),
            &any_asset,
        ]);
        let permit = message.at("/payload/permit2Authorization");
        let network = message.text("/accepted/network").or(message.text("/network"));
        Some(Self {
            chain_id: network.and_then(|name| terms::network(name).id()),
            prices: asked.chain(paid_in_version_1).collect(),
            url: first(&[
                message.at("/resource/url"),
                message.at("/accepts/0/resource"),
                receipt.at("/resourceUrl"),
                message.at(OFFERS).at("/0/payload/resourceUrl"),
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

fn may_agree<T: PartialEq>(one: Option<T>, other: Option<T>) -> bool {
    one.zip(other).is_none_or(|(one, other)| one == other)
}

/// Where challenges ask one number in several tokens, only its signature shows which a version 1 payment answers.
pub(super) fn keep_those_of_its_token<'a>(
    payment: &Header,
    places: &mut Vec<usize>,
    challenge_at: impl Fn(usize) -> (&'a Header, &'a Clues),
) {
    let mut by_prices = BTreeMap::new();
    for (header, clues) in places.iter().map(|place| challenge_at(*place)) {
        by_prices.entry(&clues.prices).or_insert(header);
    }
    if !(2..=MOST_TOKENS_TRIED).contains(&by_prices.len()) {
        return;
    }
    let paid = payment.message().unwrap_or_default();
    by_prices.retain(|_, header| {
        let asked = header.message().unwrap_or_default();
        let entries = Placed::alone(&asked).child("/accepts").items();
        entries.len() > MOST_TOKENS_TRIED || !Payment::lacks_token(Placed::alone(&paid), Some(&entries))
    });
    if !by_prices.is_empty() {
        places.retain(|place| by_prices.contains_key(&challenge_at(*place).1.prices));
    }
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
    steps_left: Cell<usize>,
}

impl Log<'_> {
    fn of_kind(&self, kind: Kind, places: Range<usize>) -> impl DoubleEndedIterator<Item = usize> {
        places.filter(move |place| self.headers.get(*place).is_some_and(|header| header.kind == Some(kind)))
    }

    /// A receipt names no price. It is taken to answer a later try by the same payer where a new challenge came before
    /// that try, and the answers never catch up with the payments.
    fn seems_refused(&self, payment: usize) -> bool {
        let end = self.headers.len().min(payment + self.steps_left.get());
        let is_alike = |place: &usize| {
            !self.taken.contains(place) && self.clues[*place].may_share_purchase(&self.clues[payment])
        };
        let is_challenge = |place: &usize| self.headers[*place].kind == Some(Kind::Challenge);
        let mut unanswered = 1;
        let later = (payment + 1..end).inspect(|_| self.steps_left.update(|steps| steps - 1));
        for place in later.filter(|place| !is_challenge(place)).filter(is_alike) {
            let is_payment = self.headers[place].kind == Some(Kind::Payment);
            if is_payment && unanswered == 1 && self.of_kind(Kind::Challenge, payment..place).next().is_none()
            {
                return false;
            }
            unanswered += if is_payment { 1 } else { -1 };
            if unanswered == 0 {
                return false;
            }
        }
        end == self.headers.len()
    }

    fn pair_by_content(&mut self, payment: usize) -> Purchase {
        let paying = &self.clues[payment];
        let before = payment.saturating_sub(REACH)..payment;
        let challenges = self.of_kind(Kind::Challenge, before).rev();
        let mut challenges: Vec<usize> =
            challenges.filter(|place| paying.may_answer(&self.clues[*place])).collect();
        keep_those_of_its_token(&self.headers[payment], &mut challenges, |place| {
            (&self.headers[place], &self.clues[place])
        });
        let challenge_for =
            |url| challenges.iter().copied().find(|place| may_agree(self.clues[*place].url, url));
        let is_its_answer = |place: &usize| {
            let answer = &self.clues[*place];
            let is_asked_for = challenges.is_empty() || challenge_for(answer.url).is_some();
            !self.taken.contains(place) && answer.may_share_purchase(paying) && is_asked_for
        };
        let answers = || self.of_kind(Kind::Settlement, payment..payment + REACH).filter(is_its_answer);
        let is_retry = |place: &usize| self.clues[*place].may_share_purchase(paying);
        let retry = self.of_kind(Kind::Payment, payment + 1..payment + REACH).find(is_retry);
        // An answer with no receipt names no address, and so could be another request's.
        let signed =
            answers().find(|place| self.clues[*place].url.is_some() && retry.is_none_or(|it| *place < it));
        let later = || answers().next().filter(|_| !self.seems_refused(payment));
        // A browser's tools list an answer's headers directly before its request's.
        let earlier = self.of_kind(Kind::Settlement, payment.saturating_sub(1)..payment).find(is_its_answer);
        let next = self.headers.get(payment + 1).and_then(|header| header.kind);
        let follows_challenge = challenges.first().is_some_and(|challenge| challenge + 2 == payment);
        let is_from_browser = follows_challenge && next != Some(Kind::Settlement);
        let unless_refused = earlier.filter(|_| next != Some(Kind::Challenge));
        let settlement = earlier.filter(|_| is_from_browser).or(signed).or_else(later).or(unless_refused);
        let challenge = challenge_for(settlement.and_then(|place| self.clues[place].url));
        self.taken.extend(challenge.into_iter().chain(settlement));
        Purchase { challenge, payment, settlement }
    }
}

/// Whether one message of each kind is one exchange. They are unless both their order and their content say otherwise.
fn is_one_exchange(headers: &[Header]) -> bool {
    let kinds: BTreeSet<_> = headers.iter().map(|header| header.kind).collect();
    if kinds.len() < headers.len() {
        return false;
    } else if headers.is_sorted_by_key(|header| header.kind) {
        return true;
    } else if let [Some(Kind::Settlement), _, _] = headers.iter().map(|it| it.kind).collect::<Vec<_>>()[..] {
        // The end of one exchange, and the start of the next.
        return false;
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
    let mut log =
        Log { headers: &headers, clues, taken: BTreeSet::new(), steps_left: Cell::new(REFUSAL_STEPS) };
    let payments: Vec<usize> = log.of_kind(Kind::Payment, 0..headers.len()).collect();
    let purchases: Vec<Purchase> = payments.iter().map(|payment| log.pair_by_content(*payment)).collect();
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
