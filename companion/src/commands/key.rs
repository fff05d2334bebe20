//! `capsule key`.

use std::collections::BTreeSet;

use anyhow::Result;
use capsule_verifier::{
    Key,
    issue::{Answer, Issuer, Reply},
    text::count,
};

use crate::{
    args::{self, KeyCommand},
    exit::Exit,
    home::{self, Home},
    ledger::{Books, Ledger, Which},
    own_keys::OWN_KEY_NAME,
    terminal::{self, BOLD, PLAIN, Screen, cell},
};

pub fn run(args: &args::Key, home: &Home) -> Result<Exit> {
    match (&args.command, &args.signers) {
        (Some(KeyCommand::Rotate { leaked }), _) => rotate(*leaked, home)?,
        (None, Some(name)) => {
            home.issuer()?;
            warn_of_unlisted_keys(home)?;
            terminal::print_raw(&home.own_signer(name)?.to_json())?;
        }
        (None, None) => terminal::print_raw(&format!("{}\n", home.issuer()?.key()))?,
    }
    Ok(Exit::Success)
}

/// A ledger alone is no source of trust, so a key that only it names is not handed out.
fn warn_of_unlisted_keys(home: &Home) -> Result<()> {
    let own = home.own_keys()?;
    for key in Ledger::signers_in(home)?.iter().filter(|key| !own.contains(key)) {
        let remedy = format!(
            "the ledger also has events under {key}. If that key was yours, run `capsule trust add '{OWN_KEY_NAME}' {key}`, or if it leaked, `capsule trust revoke {key}`"
        );
        terminal::complain("left out", &remedy);
    }
    Ok(())
}

fn rotate(is_leaked: bool, home: &Home) -> Result<()> {
    let mut ledger = Ledger::open(home)?;
    // Everything that signs reads the key under this lock, so nothing new is begun under the old one.
    let books = ledger.write()?;
    let present = Issuer::from_seed(&home.seed()?);
    let exposed: Vec<Issuer> =
        if is_leaked { home.seeds()?.iter().map(Issuer::from_seed).collect() } else { vec![] };
    let mut leaked = if is_leaked { leaked_keys(&exposed, &books, home)? } else { BTreeSet::new() };
    let closed = exposed.iter().map(|issuer| reject_pending(&books, issuer)).sum::<Result<usize>>()?;
    // A clock that is behind must stop this before any file changes.
    let moment = home::moment()?;
    present.writer(moment, books.head()?)?;
    leaked.extend(home.own_signer(OWN_KEY_NAME)?.is_revoked(present.key()).then(|| present.key()));
    let old = home.replace_key(&leaked)?;
    let new = home.issuer()?;
    let mut writer = new.writer(moment, books.head()?)?;
    for key in leaked.iter().filter(|key| **key != old) {
        writer.take_over_from(*key, true);
    }
    writer.take_over_from(old, leaked.contains(&old));
    books.add_own_events(writer, new.key())?;
    let signers = books.signers_of_open_payments()?;
    books.commit()?;
    for key in home.earlier_key_list()?.into_iter().filter(|key| !signers.contains(&key.to_string())) {
        home.forget_secret(key)?;
    }
    let own = home.own_signer(OWN_KEY_NAME)?;
    for key in own.iter().flat_map(|(_, keys)| keys).filter(|key| is_leaked && **key != new.key()) {
        let remedy = format!("its secret is not here. If that leaked too, run `capsule trust revoke {key}`");
        terminal::complain("still trusted", &format!("an earlier key, since {remedy}"));
    }
    warn_of_unlisted_keys(home)?;
    advice(new.key(), &leaked, closed).print()
}

/// Whoever could read the key could read those that lay beside it, as each with an open payment did.
fn leaked_keys(exposed: &[Issuer], books: &Books<'_>, home: &Home) -> Result<BTreeSet<Key>> {
    let open = books.signers_of_open_payments()?;
    let with_open_payments = home.own_keys()?.into_iter().filter(|key| open.contains(&key.to_string()));
    Ok(exposed.iter().map(Issuer::key).chain(with_open_payments).collect())
}

fn reject_pending(books: &Books<'_>, issuer: &Issuer) -> Result<usize> {
    let mut pending = books.payments(Which::Pending)?;
    pending.retain(|stored| stored.signer == issuer.key().to_string());
    let answer = Answer { reply: Reply::Reject, by: "issuer", reason: Some("Its key was revoked.") };
    let mut closed = 0;
    for stored in pending {
        let (case, _) = books.resume(&stored)?;
        let mut writer = issuer.writer(home::moment()?, books.head()?)?;
        match writer.decide(&case, Some(answer), books) {
            Ok(decided) => books.add_decision(stored.number, &decided, writer).map(|()| closed += 1)?,
            Err(why) => {
                terminal::complain("left open", &format!("{} can never be approved: {why}", stored.id))
            }
        }
    }
    Ok(closed)
}

fn advice(new: Key, leaked: &BTreeSet<Key>, closed: usize) -> Screen {
    let line = |text: &str| vec![cell(PLAIN, text)];
    let command = |text: &str| vec![cell(BOLD, format!("  {text}"))];
    let mut steps = vec![
        line("Give this list to those who check your capsules. They add it with `capsule trust import`:"),
        command("capsule key --signers 'Your name' > signers.json"),
        line("Run `capsule publish --into DIR` on your site."),
        line("Back up the new key.pem."),
        line(
            "Give the same list to your agents as their issuerKey, since open payments stay under the old key.",
        ),
    ];
    let mut screen = Screen::default();
    screen.section("Your new public key:", &[line(&new.to_string())]);
    if !leaked.is_empty() {
        let mut lines: Vec<_> = leaked.iter().map(|key| line(&key.to_string())).collect();
        lines.push(line(&format!("This also rejected {}.", count(closed, "waiting request"))));
        screen.section("Revoked:", &lines);
        steps.push(line("Your earlier capsules now count only beside a statement under the new key:"));
        steps.push(command("capsule statement --out all.zip"));
    }
    screen.section("Next:", &steps);
    screen
}
