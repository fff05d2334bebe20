//! `capsule statement`.

use std::{
    collections::BTreeSet,
    io::{BufWriter, Seek, Write},
};

use anyhow::{Context, Result, ensure};
use capsule_verifier::{Address, Period, Time, internals::Draft, issue::Request, text::count};
use serde_json::json;
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::{
    args,
    destination::require_free,
    exit::Exit,
    home::{self, Home},
    ledger::{Books, Bounds, Ledger, Which, signed},
    output,
    terminal::{self, PLAIN, Screen},
};

const RESTORED: &str = "the ledger was restored from a backup, so this statement may lack payments that were lost. \
                        Tell whoever receives it";

pub fn run(args: &args::Statement, home: &Home) -> Result<Exit> {
    require_free(&args.out, args.force, home)?;
    let staged = output::staged(&args.out)?;
    let mut ledger = Ledger::open(home)?;
    let (period, is_cut_short, now) = close(ledger.write()?, args, home)?;

    let books = ledger.read()?;
    let mut draft = Draft::new(&books.head()?.ledger, period, is_cut_short, now);
    let mut zip = ZipWriter::new(BufWriter::new(staged));
    let bounds = books.bounds(period)?;
    if books.was_restored_within(&bounds)? {
        terminal::complain("warning", RESTORED);
    }
    let between = bounds.places_between();
    // By place, so that a payment which was signed under a wrong clock is not left out.
    let which = Which::AtPlaces(*between.start(), *between.end());
    let with_capsules = add_capsules(&books, which, args.payee, &mut draft, &mut zip)?;
    let pending = add_pending(&books, *between.end(), args.payee, &mut draft)?;
    let head = match args.payee {
        Some(payee) => {
            draft.for_payee(payee);
            None
        }
        None => Some(add_other_events(&books, &bounds, &with_capsules, &mut draft)?),
    };
    let name = draft.period_name();
    let totals = draft.totals().clone();
    zip.start_file("statement.json", SimpleFileOptions::default())?;
    zip.write_all(draft.sign(&home.issuer()?)?.as_bytes())?;
    let staged = zip.finish()?.into_inner().map_err(|error| error.into_error())?;
    output::put_in_place(staged, &args.out, args.force)?;

    if args.json {
        let capsules = with_capsules.len();
        let made = json!({ "file": args.out, "period": period, "capsules": capsules, "pending": pending, "totals": totals, "head": head });
        return terminal::print_json(&made).map(|()| Exit::Success);
    }
    let mut screen = Screen::default();
    let capsules = count(with_capsules.len(), "capsule");
    screen.line(PLAIN, &format!("Wrote {}, with {capsules} for {name}.", args.out.display()));
    screen.line(PLAIN, &format!("{}; {pending} waiting for a person.", totals.describe()));
    if let Some(head) = head {
        screen.line(PLAIN, &format!("Head to publish: {head}"));
    }
    screen.print().map(|()| Exit::Success)
}

/// Ends a running period now, and makes sure that an event follows the period, so that no later one is dated in it.
fn close(books: Books<'_>, args: &args::Statement, home: &Home) -> Result<(Period, bool, Time)> {
    let issuer = home.issuer()?;
    let head = books.head()?;
    let mut moment = home::moment()?;
    let latest = issuer.writer(moment, head.clone())?.now();
    // The latest event may be from this very millisecond, and belongs before the end.
    let now = Time::from_unix_millis(head.time.unix_millis() + 1).unwrap_or(latest).max(latest);
    let mut period = args.during.period()?.unwrap_or(Period { from: Time::default(), to: Time::LATEST });
    if period.from == Time::default() {
        period.from = books.start()?.unwrap_or(latest).min(period.to.min(now).plus_seconds(-1));
        // The ledger's first event may be another payee's payment.
        if args.payee.is_some() {
            period.from = period.from.start_of_month();
        }
    }
    ensure!(period.from < now, "that period has not begun");
    let is_cut_short = period.to > now;
    period.to = period.to.min(now);
    if head.time < period.to {
        moment.now = now;
        let mut writer = issuer.writer(moment, head)?;
        writer.close_period();
        books.add_own_events(writer, issuer.key())?;
    }
    books.commit()?;
    Ok((period, is_cut_short, now))
}

fn is_for(request: &Request, payee: Option<Address>) -> bool {
    payee.is_none_or(|payee| request.payee() == payee.to_string())
}

/// Gives the numbers of their payments.
fn add_capsules(
    books: &Books<'_>,
    which: Which,
    payee: Option<Address>,
    draft: &mut Draft,
    zip: &mut ZipWriter<impl Write + Seek>,
) -> Result<BTreeSet<i64>> {
    let mut numbers = BTreeSet::new();
    signed::each_verified(books, which, |stored, capsule| {
        if let Some((text, booked)) = capsule.filter(|(_, booked)| is_for(&booked.request, payee)) {
            draft.add_capsule(&booked);
            zip.start_file(format!("capsules/{}.json", booked.id), SimpleFileOptions::default())?;
            zip.write_all(text.as_bytes())?;
            numbers.insert(stored.number);
        }
        Ok(())
    })?;
    Ok(numbers)
}

fn add_pending(
    books: &Books<'_>,
    last_place: u64,
    payee: Option<Address>,
    draft: &mut Draft,
) -> Result<usize> {
    let mut number = 0;
    for stored in books.payments(Which::Pending)? {
        let (case, received) = books.resume(&stored)?;
        if received.index <= last_place && is_for(&case.request, payee) {
            draft.add_pending(&case.id, &case.request);
            number += 1;
        }
    }
    Ok(number)
}

/// Gives the hash of the event that closes the period.
fn add_other_events(
    books: &Books<'_>,
    bounds: &Bounds,
    with_capsules: &BTreeSet<i64>,
    draft: &mut Draft,
) -> Result<String> {
    let after = bounds.after.as_ref().context("no event follows the period")?;
    draft.between(bounds.before.as_ref().map(|row| &row.event), &after.event);
    for (place, payment) in books.places(&bounds.places())? {
        if payment.is_none_or(|number| !with_capsules.contains(&number)) {
            let row = books.event_at(place)?;
            draft.add_event(&row.event, row.signer)?;
        }
    }
    Ok(after.event.hash.clone())
}
