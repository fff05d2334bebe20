//! `capsule approve` and `capsule reject`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use capsule_verifier::{Decision, issue::Answer};

use super::outcome::deliver;
use crate::{
    args,
    exit::Exit,
    files,
    home::{self, Home},
    ledger::Ledger,
    output::Destination,
};

pub fn run(args: &args::Answer, approved: bool, home: &Home) -> Result<Exit> {
    let (issuer, mut ledger) = (home.issuer()?, Ledger::open(home)?);
    let books = ledger.write()?;
    let stored = books.payment(&args.id)?;
    let id = &stored.id;
    ensure!(
        stored.outcome == Decision::RequiresHuman,
        "{id} was already {} at {}",
        stored.outcome.past_tense(),
        stored.time
    );
    stored.require_signer(&issuer)?;
    let (mut case, ..) = books.resume(&stored)?;
    if approved {
        let path = args
            .policy
            .clone()
            .or(stored.policy_path.as_ref().map(PathBuf::from))
            .map_or_else(|| home.policy_path(), Ok)?;
        let is_unchanged = files::read_policy(&path)?.hash() == case.policy.hash();
        ensure!(
            is_unchanged,
            "the policy {} has changed since {id} was asked for. Reject it, and emit a new request",
            path.display()
        );
    }
    let destination = Destination::check(&args.out, id, None, home)?;

    let moment = home::moment()?;
    let mut writer = issuer.writer(moment, books.head()?);
    writer.answer(&mut case, Answer { approved, by: &args.by, reason: args.reason.as_deref() });
    let ruling = case.rule(moment.now, &books.spending(&case.buckets(moment.now))?)?;
    let capsule = writer.decide(&case, &ruling)?;
    books.set_decision(stored.number, &ruling, &capsule, moment.now)?;
    books.add_events(stored.number, &writer.into_events())?;
    books.commit()?;
    deliver(id, &capsule, &destination, false, &args.out)?;
    Ok(Exit::of_decision(ruling.decision))
}
