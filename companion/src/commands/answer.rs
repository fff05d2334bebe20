//! `capsule approve` and `capsule reject`.

use anyhow::{Context, Result, ensure};
use capsule_verifier::{
    Decision,
    issue::{Answer, Reply},
};

use super::outcome::deliver;
use crate::{
    args,
    destination::Destination,
    exit::Exit,
    files,
    home::{self, Home},
    ledger::Ledger,
    terminal,
};

pub fn run(args: &args::Answer, reply: Reply, home: &Home) -> Result<Exit> {
    let mut ledger = Ledger::open(home)?;
    let books = ledger.write()?;
    let stored = books.payment(&args.id)?;
    let id = &stored.id;
    ensure!(
        stored.outcome == Decision::RequiresHuman,
        "{id} was already {} at {}",
        stored.outcome.past_tense(),
        stored.time
    );
    let issuer = home.issuer_with(&stored.signer)?;
    let is_gated = books.gated(&stored)?.is_some();
    let (case, _) = books.resume(&stored)?;
    if reply != Reply::Reject {
        let is_revoked = home.known_signers()?.is_revoked(issuer.key());
        ensure!(
            !is_revoked,
            "{id} was begun under a key that has been revoked. Reject it, and emit a new request"
        );
        let path = args.policy.clone().map_or_else(|| stored.policy_in_force(home), Ok)?;
        // Only its hash is needed, and it may be one that an earlier release accepted and this one would refuse.
        let is_unchanged = files::read_policy_hash(&path)? == case.policy.hash();
        ensure!(
            is_unchanged,
            "the policy {} has changed since {id} was asked for. Reject it, and emit a new request",
            path.display()
        );
    }
    let destination = Destination::check(&args.out, id, None, home)?;

    let mut writer = issuer.writer(home::moment()?, books.head()?)?;
    let answer = Answer { reply, by: &args.by, reason: args.reason.as_deref() };
    let decided = writer.decide(&case, Some(answer), &books)?;
    books.add_decision(stored.number, &decided, writer)?;
    books.commit()?;
    let (capsule, report) = decided.capsule.context("an answer always decides")?;
    deliver(id, &capsule, Some(report), &destination, false, &args.out)?;
    if is_gated && decided.ruling.decision == Decision::Allow {
        // One allow has one go-ahead, so `capsule approve … && pay` must not pay as well.
        terminal::complain("do not pay", "the agent gets the go-ahead when it asks the gate again");
        return Ok(Exit::Repeated);
    }
    Ok(Exit::of_decision(decided.ruling.decision))
}
