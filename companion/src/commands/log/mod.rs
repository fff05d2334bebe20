//! `capsule log`.

pub mod keys;
mod list;
mod show;

use anyhow::Result;
use capsule_verifier::{Period, Sha256, text::count};
use serde_json::json;

use crate::{
    args::Log,
    exit::Exit,
    home::{self, Home},
    ledger::{Books, Damaged, Ledger, check},
    terminal::{self, GREEN, PLAIN, RED, Screen},
};

const LOST_SPENDING: &str = "Its budgets do not count what was allowed after it was made. Lower your caps by that much \
                             until their periods are over.";

pub fn run(args: Log, home: &Home) -> Result<Exit> {
    let say = |text: String| Screen::default().line(PLAIN, &text).print();
    match args {
        Log::List(args) => list::run(&Ledger::open_to_read(home)?.read()?, &args, home)?,
        Log::Show { id, json } => show::run(&Ledger::open_to_read(home)?.read()?, &id, json, home)?,
        Log::Verify { head, during, json } => return verify(home, during.period()?, head, json),
        Log::CorrectClock => correct_clock(Ledger::open(home)?.write()?, home)?,
        Log::Backup { file } => {
            if let Err(error) = keys::record_revocations(home) {
                terminal::complain(
                    "warning",
                    &format!("the backup may lack a revocation of your own key: {error:#}"),
                );
            }
            Ledger::open_to_read(home)?.back_up(&file)?;
            say(format!("Wrote {}. The key is not in it.", file.display()))?;
        }
        Log::Restore { file, force } => {
            let kept = Ledger::restore(&file, force, home)?
                .map(|path| format!(" The ledger that was there is now {}.", path.display()));
            say(format!("Restored {}.{}", file.display(), kept.unwrap_or_default()))?;
            say(LOST_SPENDING.into())?;
            keys::recall_rotations(home)?;
            keys::warn_of_lost_keys(home)?;
        }
    }
    Ok(Exit::Success)
}

fn correct_clock(books: Books<'_>, home: &Home) -> Result<()> {
    let issuer = home.issuer()?;
    let head = books.head()?;
    let ahead = head.time.readable();
    let Some(event) = issuer.correct_clock(home::moment()?, head) else {
        return Screen::default()
            .line(PLAIN, "The clock is not behind the ledger, so nothing was signed.")
            .print();
    };
    let mut tally = books.tally()?;
    tally.correct_clock(event.time);
    books.replace_tally(&tally)?;
    books.add_own_event(&event, issuer.key())?;
    books.commit()?;
    let done = format!("Signed that the clock went back from {ahead} to {}.", event.time.readable());
    Screen::default()
        .line(PLAIN, &done)
        .line(PLAIN, "What was allowed under the later dates counts against today's budgets too.")
        .print()
}

fn verify(home: &Home, period: Option<Period>, earlier_head: Option<Sha256>, as_json: bool) -> Result<Exit> {
    let earlier_head = earlier_head.map(|hash| hash.to_string());
    let checked = match Ledger::open_to_read(home) {
        Ok(mut ledger) => check::check(&ledger.read()?, period, earlier_head.as_deref(), home),
        Err(error) if error.is::<Damaged>() => Err(error),
        Err(error) => return Err(error),
    };
    let mut screen = Screen::default();
    let json = match &checked {
        Ok(check::Sound { payments, events, head, earlier_head }) => {
            let size = format!("{} and {}", count(*payments, "payment"), count(*events, "event"));
            let sound = match period {
                Some(_) => {
                    format!("✓ That part of the ledger is sound: {size}. The totals were not checked.")
                }
                None => format!("✓ The ledger is sound: {size}, and the totals add up."),
            };
            screen.line(GREEN, &sound);
            if let Some(place) = earlier_head {
                screen.line(PLAIN, &format!("It still holds the earlier head, as event {place}."));
            }
            screen.line(PLAIN, &format!("Head to publish: {head}"));
            json!({ "sound": true, "payments": payments, "events": events, "head": head, "earlier_head_index": earlier_head })
        }
        Err(fault) => {
            screen.line(RED, &format!("✗ The ledger is not sound: {fault:#}"));
            json!({ "sound": false, "reason": format!("{fault:#}") })
        }
    };
    if as_json {
        terminal::print_json(&json)?
    } else {
        screen.print()?
    }
    Ok(if checked.is_ok() { Exit::Success } else { Exit::Failed })
}
