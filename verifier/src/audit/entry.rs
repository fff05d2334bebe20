//! What an audit keeps of one capsule.

use rust_decimal::Decimal;

use crate::{
    Key, Time,
    capsule::{
        bundle::{Event, POLICY_DECIDED},
        structure::Capsule,
    },
    crypto::{Sha256, from_hex},
    policy::budget::{Bucket, Cap},
    trust::SigningKey,
};

/// The receipt key and the audit key.
pub(super) type KeyPair = (Key, Key);

/// A place in an issuer's log. The two ways of counting are not comparable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    Seq(u64),
    Ledger(u64),
}

impl Place {
    fn of(event: &Event<'_>) -> Self {
        event.ledger_index().map_or(Self::Seq(event.seq), Self::Ledger)
    }

    pub fn number(self) -> u64 {
        let (Self::Seq(number) | Self::Ledger(number)) = self;
        number
    }

    /// How many places on `later` is, if the two count alike.
    pub fn distance_to(self, later: Self) -> Option<u64> {
        match (self, later) {
            (Self::Seq(from), Self::Seq(to)) | (Self::Ledger(from), Self::Ledger(to)) => to.checked_sub(from),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct PlacedEvent {
    pub place: Place,
    pub hash: [u8; 32],
    /// What it says the ledger's previous event is.
    pub ledger_prev: Option<[u8; 32]>,
    pub is_decision: bool,
}

pub(super) struct SignedDecision {
    pub receipt: Sha256,
    pub place: Place,
    pub time: Time,
    pub nonce: String,
    /// A later version of a capsule has a longer chain.
    pub chain_length: usize,
    pub usd: Option<Decimal>,
    pub buckets: [Bucket; 3],
    pub cumulative_caps: Vec<Cap>,
}

pub(crate) struct Entry {
    pub(super) keys: KeyPair,
    pub(super) events: Vec<PlacedEvent>,
    pub(super) decision: SignedDecision,
}

impl Entry {
    /// `None` for a capsule that lacks a part, and so cannot be sound.
    pub fn of(capsule: &Capsule<'_>, keys: &[SigningKey]) -> Option<Self> {
        let (bundle, policy, request) =
            (capsule.bundle.as_ref()?, capsule.policy.as_ref()?, &capsule.request);
        let time = bundle.receipt.issued_at;
        let events = bundle.chain.iter().map(|signed| PlacedEvent {
            place: Place::of(&signed.event),
            hash: from_hex(signed.event_hash).unwrap_or_default(),
            ledger_prev: signed.event.ledger_prev().map(|hash| from_hex(hash).unwrap_or_default()),
            is_decision: signed.event.kind == POLICY_DECIDED,
        });
        let mut cumulative_caps = policy.caps(request, time).unwrap_or_default();
        cumulative_caps.retain(Cap::is_cumulative);
        let decision = SignedDecision {
            receipt: bundle.receipt.signed_form().hash(),
            place: Place::of(&bundle.audit_event.event),
            time,
            nonce: request.nonce.to_string(),
            chain_length: bundle.chain.len(),
            usd: request.usd(),
            buckets: policy.buckets(request, time),
            cumulative_caps,
        };
        Some(Self { keys: (keys.first()?.key, keys.get(1)?.key), events: events.collect(), decision })
    }
}
