//! The end of an issuer's ledger, and the events as a ledger stores them.

use super::IssueError;
use crate::{
    Key, Time,
    formats::sbo3l::bundle::{CLOCK_CORRECTED, NO_PREVIOUS_EVENT, SignedEvent},
    json::Json,
};

pub(super) const KEY_ROTATED: &str = "key_rotated";

/// A ledger's latest event. Its hash commits to every event before it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Head {
    /// The name that new events give the ledger.
    pub ledger: String,
    /// Its place, from 1; 0 in an empty ledger.
    pub index: u64,
    /// Its hash.
    pub hash: String,
    /// Its time.
    pub time: Time,
    pub(super) clock_corrected_at: Option<Time>,
}

impl Head {
    /// That of an empty ledger with this name.
    pub fn new(ledger: &str) -> Self {
        let hash = NO_PREVIOUS_EVENT.into();
        Self { ledger: ledger.into(), index: 0, hash, time: Time::default(), clock_corrected_at: None }
    }

    /// That of a ledger whose latest event has this `json`.
    pub fn after(ledger: &str, latest: &str) -> Result<Self, IssueError> {
        let json = Json::parse(latest)?;
        let SignedEvent { event, event_hash, .. } = SignedEvent::read(&json)?;
        Ok(Self {
            ledger: ledger.into(),
            index: event.ledger_index().unwrap_or_default(),
            hash: event_hash.into(),
            time: event.ts,
            clock_corrected_at: event.clock_corrected_at(),
        })
    }
}

/// A signed event, as a ledger stores it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LedgerEvent {
    /// Its place in the ledger, from 1.
    pub index: u64,
    /// Its hash.
    pub hash: String,
    /// The hash of the ledger's previous event.
    pub previous: String,
    /// Its time.
    pub time: Time,
    /// The name that it gives its ledger.
    pub ledger: Option<String>,
    /// Whether it takes the ledger's clock back. See [`super::Tally::correct_clock`].
    pub corrects_clock: bool,
    /// Event, hash and signature, as canonical JSON.
    pub json: String,
}

impl LedgerEvent {
    /// Reads one as it is stored, and verifies nothing.
    pub fn parse(json: &str) -> Result<Self, IssueError> {
        Ok(Self::of(&SignedEvent::read(&Json::parse(json)?)?))
    }

    /// If it records a change of key: the earlier key, and whether that is revoked.
    pub fn replaced_key(&self) -> Option<(Key, bool)> {
        let json = Json::parse(&self.json).ok()?;
        let event = SignedEvent::read(&json).ok().filter(|signed| signed.event.kind == KEY_ROTATED)?.event;
        Some((event.metadata.typed("/earlier_key").ok()?, event.metadata.typed("/earlier_key_revoked").ok()?))
    }

    pub(super) fn of(signed: &SignedEvent<'_>) -> Self {
        let event = &signed.event;
        Self {
            index: event.ledger_index().unwrap_or_default(),
            hash: signed.event_hash.into(),
            previous: event.ledger_prev().unwrap_or_default().into(),
            time: event.ts,
            ledger: event.ledger().map(Into::into),
            corrects_clock: event.kind == CLOCK_CORRECTED && Some(event.subject_id) == event.ledger(),
            json: signed.normal_form().canonical(),
        }
    }
}
