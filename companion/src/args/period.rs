//! The flags that name a stretch of time. All times are UTC.

use anyhow::{Result, ensure};
use capsule_verifier::{Period, Time};
use clap::Args as Group;

const DAY_SECONDS: i32 = 86_400;

#[derive(Clone, Copy, Group)]
pub struct During {
    /// A UTC month, such as 2027-01
    #[arg(long, value_name = "MONTH", value_parser = month, conflicts_with_all = ["from", "to"])]
    month: Option<Time>,
    /// The first UTC day, such as 2027-01-01, or a time such as 2027-01-01T09:00:00Z
    #[arg(long, value_name = "DAY|TIME", value_parser = start)]
    from: Option<Time>,
    /// The last UTC day, which is included, or a time, which is not
    #[arg(long, value_name = "DAY|TIME", value_parser = end)]
    to: Option<Time>,
}

impl During {
    /// `None` if no flag is given. An end that is not given is open.
    pub fn period(self) -> Result<Option<Period>> {
        let from = self.month.or(self.from);
        let to = self.month.map(Time::plus_month).or(self.to);
        let period = Period { from: from.unwrap_or_default(), to: to.unwrap_or(Time::LATEST) };
        ensure!(period.from < period.to, "--from must be before --to");
        Ok(from.or(to).map(|_| period))
    }
}

fn midnight(day: &str) -> Option<Time> {
    Time::parse(&format!("{}T00:00:00Z", day.trim()))
}

fn month(text: &str) -> Result<Time, &'static str> {
    midnight(&format!("{}-01", text.trim())).ok_or("write a month as 2027-01")
}

/// The ledger's times are whole milliseconds.
fn instant(text: &str) -> Result<Time, &'static str> {
    let time = Time::parse(text.trim()).and_then(|time| Time::from_unix_millis(time.unix_millis()));
    time.ok_or("write a day as 2027-01-31, or a time as 2027-01-31T09:00:00Z")
}

fn start(text: &str) -> Result<Time, &'static str> {
    midnight(text).map_or_else(|| instant(text), Ok)
}

fn end(text: &str) -> Result<Time, &'static str> {
    midnight(text).map_or_else(|| instant(text), |day| Ok(day.plus_seconds(DAY_SECONDS)))
}
