//! Points in time. The verifier has no clock: every time comes from a file or from the caller.

use std::fmt;

use chrono::{DateTime, Datelike, Months, SecondsFormat, TimeDelta, Timelike, Utc};
use serde::de::{Deserialize, Deserializer, Error as _};

/// Two clocks, or two readings of one, may differ by this many seconds.
pub(crate) const CLOCK_TOLERANCE: i32 = 120;

/// A point in time. It prints as signatures cover it: UTC, with 0, 3, 6 or 9 fraction digits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(DateTime<Utc>);

impl Time {
    /// The last that can be written.
    pub const LATEST: Self = Self(DateTime::<Utc>::MAX_UTC);

    /// Reads RFC 3339.
    pub fn parse(text: &str) -> Option<Self> {
        DateTime::parse_from_rfc3339(text).ok().map(|time| Self(time.to_utc()))
    }

    /// Milliseconds since 1970.
    pub fn from_unix_millis(millis: i64) -> Option<Self> {
        DateTime::from_timestamp_millis(millis).map(Self)
    }

    /// Seconds since 1970.
    pub fn from_unix_seconds(seconds: u64) -> Option<Self> {
        DateTime::from_timestamp(seconds.try_into().ok()?, 0).map(Self)
    }

    /// Milliseconds since 1970.
    pub fn unix_millis(self) -> i64 {
        self.0.timestamp_millis()
    }

    /// This time, moved.
    #[must_use]
    pub fn plus_seconds(self, seconds: i32) -> Self {
        Self(self.0.checked_add_signed(TimeDelta::seconds(seconds.into())).unwrap_or(self.0))
    }

    /// Whether this is before `other` by more than clocks may differ.
    pub(crate) fn is_well_before(self, other: Self) -> bool {
        self.plus_seconds(CLOCK_TOLERANCE) < other
    }

    /// The UTC day, as `2026-11-03`.
    pub fn day(self) -> String {
        self.to_string().split('T').next().unwrap_or_default().into()
    }

    pub(crate) fn month(self) -> String {
        self.day().rsplit_once('-').unwrap_or_default().0.into()
    }

    /// When its UTC month began.
    #[must_use]
    pub fn start_of_month(self) -> Self {
        Self::parse(&format!("{}-01T00:00:00Z", self.month())).unwrap_or(self)
    }

    /// The same day and time of the next month.
    #[must_use]
    pub fn plus_month(self) -> Self {
        Self(self.0.checked_add_months(Months::new(1)).unwrap_or(self.0))
    }

    /// "January 2027", if the time from this one until `end` is just that month.
    pub(crate) fn name_of_month_until(self, end: Self) -> Option<String> {
        let is_start = self.0.day() == 1 && self.0.time() == chrono::NaiveTime::MIN;
        let month = chrono::Month::try_from(self.0.month() as u8).ok()?;
        (is_start && self.plus_month() == end).then(|| format!("{} {}", month.name(), self.0.year()))
    }

    /// For people: `3 Nov 2026, 09:00:14 UTC`.
    pub fn readable(self) -> String {
        let time = self.0;
        let month = self.0.month0() as usize * 3;
        let month = &"JanFebMarAprMayJunJulAugSepOctNovDec"[month..month + 3];
        format!(
            "{} {month} {}, {:02}:{:02}:{:02} UTC",
            time.day(),
            time.year(),
            time.hour(),
            time.minute(),
            time.second()
        )
    }
}

impl fmt::Display for Time {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.to_rfc3339_opts(SecondsFormat::AutoSi, true))
    }
}

const EXPECTED: &str = "a time such as 2026-11-03T09:00:00Z";

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(<&str>::deserialize(deserializer)?).ok_or_else(|| D::Error::custom(EXPECTED))
    }
}

impl serde::Serialize for Time {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.to_string())
    }
}

/// Reads a time that is normalised before its signature is checked. Digits past the ninth would be
/// lost on the way, and so could be edited unnoticed.
pub(crate) fn signed_time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Time, D::Error> {
    let text = <&str>::deserialize(deserializer)?;
    let fraction = text.get(20..).unwrap_or_default().bytes().take_while(u8::is_ascii_digit);
    let is_exact = fraction.skip(9).all(|digit| digit == b'0');
    Time::parse(text).filter(|_| is_exact).ok_or_else(|| D::Error::custom(EXPECTED))
}

#[derive(Clone, Copy, Debug, serde::Deserialize)]
#[serde(transparent)]
pub(crate) struct SignedTime(#[serde(deserialize_with = "signed_time")] pub Time);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::Json;

    #[test]
    fn signed_times_take_their_normal_form() {
        for (written, normal) in [
            ("2026-11-03T11:00:00.000+02:00", Some("2026-11-03T09:00:00Z")),
            ("2026-11-03 09:00:00.5Z", Some("2026-11-03T09:00:00.500Z")),
            ("2026-11-03t09:00:00.1234z", Some("2026-11-03T09:00:00.123400Z")),
            ("2026-11-03T09:00:00.1234567890Z", Some("2026-11-03T09:00:00.123456789Z")),
            ("2026-11-03T09:00:00.1234567891Z", None),
            ("2026-11-03T09:00:00", None),
        ] {
            let read = Json::from(written).typed::<SignedTime>("").ok();
            assert_eq!(read.map(|time| time.0.to_string()).as_deref(), normal, "{written}");
        }
    }
}
