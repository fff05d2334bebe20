//! Which messages of a text log belong together. Requests overlap and logs are cut, so content counts before position.

use std::{cell::Cell, collections::BTreeSet, ops::Range};

use super::{
    clues::{Clues, MOST_TOKENS_TRIED, keep_those_of_its_token, may_agree, may_be_in_token_of},
    wire::{Exchange, Header, Kind, MOST_COPIED_BYTES},
};

/// A payment's challenge and settlement are looked for among this many messages on each side.
const REACH: usize = 64;
/// How many messages may be read in all to tell which payments were refused. After that, answers go in order.
const REFUSAL_STEPS: usize = 20_000_000;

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
        // The log may lack this payment's own challenge, and have another token's.
        let is_of_its_token =
            |place: &usize| may_be_in_token_of(&self.headers[payment], &self.headers[*place]);
        if !challenges.first().is_none_or(is_of_its_token) {
            challenges.truncate(MOST_TOKENS_TRIED);
            challenges.retain(is_of_its_token);
        }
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
