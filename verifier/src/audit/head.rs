//! Holds a set to a hash that its issuer published elsewhere. A hash vouches only for what is linked to it.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    entry::{Counting, Entry, Hash, PlacedEvent},
    findings::{Problem, Problems},
    issuers::Member,
};
use crate::crypto::Sha256;

const ABSENT: &str = "The published head is not among these events. Either it is from another time than they are, or \
                      they are not from the ledger that it was published for. Ask for a statement that covers its time.";
const UNLINKED: &str = "No unbroken run of events links these proofs to the published head, so it does not vouch for \
                        them. Ask for a statement that covers the time from them to it.";
const BACKDATED: &str = "These proofs have events that are dated before the published head, but were signed after it, so \
                         it does not vouch for them. Ask the issuer why its clock went back, and for a later head.";

/// The head's place in its ledger, if the set is linked to it.
pub(super) fn place_of(head: Sha256, members: &[Member<'_>], problems: &mut Problems) -> Option<u64> {
    let mut events = members.iter().flat_map(|(_, entry)| &entry.events);
    let Some(&PlacedEvent { place, time, .. }) = events.find(|event| event.hash == head.0) else {
        problems.add(Problem::HeadNotFound, ABSENT.into(), vec![]);
        return None;
    };
    let links: BTreeSet<(Hash, Hash)> = members.iter().flat_map(|(_, entry)| links_of(entry)).collect();
    let earlier = reachable(head.0, links.iter().copied());
    let later = reachable(head.0, links.iter().map(|&(from, to)| (to, from)));
    let is_unlinked = |entry: &Entry| {
        // A later event excuses no earlier one, since whoever has the key can add it.
        let is_adrift = |event: &PlacedEvent| event.place <= place && !earlier.contains(&event.hash);
        let closing = entry.stated.as_ref().and_then(|stated| Some(stated.statement.after?.hash.0));
        entry.events.iter().any(is_adrift)
            || closing.is_some_and(|it| !earlier.contains(&it) && !later.contains(&it))
    };
    let is_backdated = |entry: &Entry| {
        let is_earlier = |event: &PlacedEvent| match event.counting {
            Counting::Ledger => event.time < time,
            Counting::Seq => event.time.is_well_before(time),
        };
        entry.events.iter().any(|event| event.place > place && is_earlier(event))
    };
    let rows_where = |is_wanted: &dyn Fn(&Entry) -> bool| -> Vec<usize> {
        members.iter().filter(|(_, entry)| is_wanted(entry)).map(|(row, _)| *row).collect()
    };
    let doubts = [(UNLINKED, rows_where(&is_unlinked)), (BACKDATED, rows_where(&is_backdated))];
    let Some((detail, rows)) = doubts.into_iter().find(|(_, rows)| !rows.is_empty()) else {
        return Some(place);
    };
    problems.add(Problem::HeadNotFound, detail.into(), rows);
    None
}

/// Each event's hash, with that of an event which it names as the one before it.
fn links_of(entry: &Entry) -> impl Iterator<Item = (Hash, Hash)> {
    let in_ledger = entry.events.iter().filter_map(|event| Some((event.hash, event.ledger_prev?)));
    // A capsule's events are a chain of their own, and a statement's are not.
    let in_capsule = entry.events.windows(2).filter(|_| entry.stated.is_none());
    in_ledger.chain(in_capsule.map(|pair| (pair[1].hash, pair[0].hash)))
}

fn reachable(start: Hash, steps: impl Iterator<Item = (Hash, Hash)>) -> BTreeSet<Hash> {
    let mut next: BTreeMap<Hash, Vec<Hash>> = BTreeMap::new();
    for (from, to) in steps {
        next.entry(from).or_default().push(to);
    }
    let mut reached = BTreeSet::new();
    let mut waiting = vec![start];
    while let Some(hash) = waiting.pop() {
        reached.insert(hash);
        waiting.extend(next.remove(&hash).unwrap_or_default());
    }
    reached
}
