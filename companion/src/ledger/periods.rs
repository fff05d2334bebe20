//! Finds a period in the ledger.

use std::ops::RangeInclusive;

use anyhow::{Context, Result};
use capsule_verifier::{Key, Period, Time, internals::LedgerEvent};
use rusqlite::{OptionalExtension, Params, Row};

use super::Books;

/// An event's time in milliseconds.
pub(super) const EVENT_MILLIS: &str = "round(unixepoch(json ->> '$.event.ts', 'subsec') * 1000)";
const EVENT: &str = "SELECT json, coalesce(events.signer, payments.signer)
    FROM events LEFT JOIN payments ON payment = number";

pub struct EventRow {
    pub event: LedgerEvent,
    pub signer: Key,
}

impl EventRow {
    fn read(row: &Row<'_>) -> Result<Self> {
        let (json, signer): (String, String) = row.try_into()?;
        Ok(Self { event: LedgerEvent::parse(&json).context("an event is damaged")?, signer: signer.parse()? })
    }
}

/// The events on either side of a period. After a clock ran ahead, some between them may be dated outside it.
pub struct Bounds {
    pub before: Option<EventRow>,
    pub after: Option<EventRow>,
}

impl Bounds {
    /// With the two bounds' own.
    pub fn places(&self) -> RangeInclusive<u64> {
        let place = |bound: &Option<EventRow>| bound.as_ref().map(|row| row.event.index);
        place(&self.before).unwrap_or_default()..=place(&self.after).unwrap_or(i64::MAX.unsigned_abs())
    }

    /// Without them.
    pub fn places_between(&self) -> RangeInclusive<u64> {
        let places = self.places();
        places.start() + 1..=places.end() - 1
    }
}

impl Books<'_> {
    fn first_event(&self, choice: &str, value: i64) -> Result<Option<EventRow>> {
        let query = format!("{EVENT} {choice} LIMIT 1");
        self.0.query_row(&query, [value], |row| Ok(EventRow::read(row))).optional()?.transpose()
    }

    fn place_where(&self, choice: &str, values: impl Params) -> Result<Option<i64>> {
        let query = format!("SELECT ledger_index FROM events WHERE {EVENT_MILLIS} {choice} LIMIT 1");
        Ok(self.0.query_row(&query, values, |row| row.get(0)).optional()?)
    }

    pub fn bounds(&self, period: Period) -> Result<Bounds> {
        let [from, to] = [period.from, period.to].map(Time::unix_millis);
        let first = self.place_where("BETWEEN ? AND ? ORDER BY ledger_index", [from, to - 1])?;
        let last = self.place_where("< ? ORDER BY ledger_index DESC", [to])?.unwrap_or_default();
        let earlier = "< ? AND ledger_index < ? ORDER BY ledger_index DESC";
        let before = self.place_where(earlier, [from, first.unwrap_or(i64::MAX)])?.unwrap_or_default();
        let mut after = self.first_event("WHERE ledger_index > ? ORDER BY ledger_index", last)?;
        // An event whose date was withdrawn ends no period, since what came next may have been inside it.
        for (signer, event) in self.own_events()?.into_iter().filter(|(_, event)| event.corrects_clock) {
            if after.as_ref().is_some_and(|it| it.event.index < event.index && it.event.time > event.time) {
                after = Some(EventRow { event, signer });
            }
        }
        Ok(Bounds { before: self.first_event("WHERE ledger_index = ?", before)?, after })
    }

    /// The earliest date of any event, which is not the first one's if the clock was ahead then.
    pub fn start(&self) -> Result<Option<Time>> {
        let query = format!("SELECT CAST(min({EVENT_MILLIS}) AS INTEGER) FROM events");
        let millis: Option<i64> = self.0.query_row(&query, [], |row| row.get(0))?;
        Ok(millis.and_then(Time::from_unix_millis))
    }

    pub fn event_at(&self, place: u64) -> Result<EventRow> {
        self.first_event("WHERE ledger_index = ?", place.try_into()?)?.context("an event is missing")
    }

    /// Whether events within these bounds may have been lost, by restoring a backup.
    pub fn was_restored_within(&self, bounds: &Bounds) -> Result<bool> {
        let mut places: Vec<u64> =
            self.places(&bounds.places())?.into_iter().map(|(place, _)| place).collect();
        if bounds.before.is_none() {
            places.insert(0, 0);
        }
        if bounds.after.is_none() {
            places.push(self.head()?.index + 1);
        }
        Ok(places.array_windows().any(|[place, next]| next - place > 1))
    }

    /// The place of each event in this range, with the number of its payment.
    pub fn places(&self, range: &RangeInclusive<u64>) -> Result<Vec<(u64, Option<i64>)>> {
        let mut statement =
            self.0.prepare("SELECT ledger_index, payment FROM events WHERE ledger_index BETWEEN ? AND ?")?;
        let rows = statement
            .query_map([i64::try_from(*range.start())?, i64::try_from(*range.end())?], |row| {
                Ok((row.get::<_, i64>(0)?.unsigned_abs(), row.get(1)?))
            })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}
