//! `capsule record`.

mod asking;
mod authorized;
mod batch;
mod claims;
mod noting;
mod rivals;
mod settling;
mod stated;

use anyhow::{Result, bail, ensure};
use capsule_verifier::{
    Execution, ExecutionState,
    internals::{Booked, OperatorsPart},
};

use self::{asking::Question, settling::Settling};
use super::outcome::deliver;
use crate::{
    args::Record,
    destination::Destination,
    exit::Exit,
    home::Home,
    ledger::{Allowed, Books, Ledger, Stored, Which},
    node::Node,
    terminal::{self, PLAIN, Screen},
};

struct Recorder<'a> {
    args: &'a Record,
    home: &'a Home,
    node: Option<Node>,
}

pub fn run(args: &Record, home: &Home) -> Result<Exit> {
    let node = args.rpc.as_deref().map(Node::new).transpose()?;
    let recorder = Recorder { args, home, node };
    let mut ledger = Ledger::open(home)?;
    match &args.id {
        Some(id) => recorder.record(&mut ledger, id),
        None => recorder.record_submitted(&mut ledger),
    }
}

impl Recorder<'_> {
    /// One payment's trouble does not stop the others. The gravest result is the exit code.
    fn record_submitted(&self, ledger: &mut Ledger) -> Result<Exit> {
        let waiting = ledger.read()?.payments(Which::Submitted)?;
        if waiting.is_empty() && !self.args.out.json {
            Screen::default().line(PLAIN, "No payment is waiting to be confirmed.").print()?;
        }
        let record = |Stored { id, .. }: &Stored| {
            self.record(ledger, id).unwrap_or_else(|error| {
                terminal::complain("error", &format!("{id}: {error:#}"));
                Exit::Error
            })
        };
        let exits: Vec<Exit> = waiting.iter().map(record).collect();
        Ok([Exit::Error, Exit::Denied, Exit::Pending]
            .into_iter()
            .find(|exit| exits.contains(exit))
            .unwrap_or(Exit::Success))
    }

    fn record(&self, ledger: &mut Ledger, id: &str) -> Result<Exit> {
        let Some(node) = &self.node else {
            return self.record_stated(ledger, id, self.args.state).map(|()| Exit::Success);
        };
        let outcome = self.record_answer(ledger, id, node);
        if let Some(hash) = self.args.tx {
            self.keep_in_mind(hash, ledger, id, node)?;
        }
        outcome
    }

    fn record_answer(&self, ledger: &mut Ledger, id: &str, node: &Node) -> Result<Exit> {
        // The node is asked before the lock is taken, so that a slow one holds up no payment.
        let snapshot = ledger.read()?;
        let allowed = snapshot.allowed(id)?;
        let question =
            Question { args: self.args, home: self.home, node, books: &snapshot, allowed: &allowed };
        let answer = question.ask()?;
        let reported = snapshot.authorization(&allowed.stored)?;
        drop(snapshot);
        let Some(answer) = answer else {
            // The agent must not pay it too, whatever the node has seen so far.
            if stated::says_sent(self.args) {
                self.record_stated(ledger, id, None)?;
            }
            return Ok(Exit::Pending);
        };

        let books = ledger.write()?;
        let now = books.allowed(id)?;
        let is_unchanged = stated::transaction(self.args, &now.booked)
            == stated::transaction(self.args, &allowed.booked)
            && now.booked.transactions == allowed.booked.transactions
            && now.booked.operator == allowed.booked.operator
            && books.authorization(&now.stored)? == reported;
        ensure!(is_unchanged, "more was recorded for this payment while the node was asked. Try again");
        let (execution, exit) = Settling { args: self.args, books: &books, allowed: &now }.settle(answer)?;
        self.append(books, &now, &execution).map(|()| exit)
    }

    /// With no `state`, it is submitted.
    fn record_stated(&self, ledger: &mut Ledger, id: &str, state: Option<ExecutionState>) -> Result<()> {
        let books = ledger.write()?;
        let allowed = books.allowed(id)?;
        let state = state.unwrap_or(ExecutionState::Submitted);
        let execution = Execution { state, ..stated::execution(self.args, &allowed.booked)? };
        self.append(books, &allowed, &execution)
    }

    /// Signs the event unless it is on record already, and writes the capsule.
    fn append(&self, books: Books<'_>, allowed: &Allowed, execution: &Execution) -> Result<()> {
        let Allowed { stored, capsule, booked } = allowed;
        let out = &self.args.out;
        let destination = Destination::check(out, &stored.id, Some(capsule), self.home)?;
        if self.comes_too_late(execution, booked) || self.is_on_record(execution, booked) {
            drop(books);
            return deliver(&stored.id, capsule, None, &destination, true, out);
        }
        if self.node.is_none() {
            require_own_word_suffices(execution.state, booked)?;
        }
        let capsule = books.add_execution(allowed, execution, self.home)?;
        books.commit()?;
        deliver(&stored.id, &capsule, None, &destination, false, out)
    }

    /// Whether a node's answer adds nothing to a payment that has ended. It then says what is left unrecorded.
    fn comes_too_late(&self, execution: &Execution, booked: &Booked) -> bool {
        let ending = booked.execution.as_ref().map(|latest| latest.state).filter(|state| state.is_ending());
        if self.node.is_none() || ending < Some(execution.state) {
            return false;
        }
        if ending == Some(ExecutionState::Failed) && stated::says_sent_without_hash(self.args) {
            terminal::complain(
                "not recorded",
                "it is on record as failed. If it was paid after all, give --tx HASH",
            );
        }
        true
    }

    fn is_on_record(&self, execution: &Execution, booked: &Booked) -> bool {
        // After a transaction was named, "sent" with no hash may mean another one.
        let is_sent_again =
            booked.operator == OperatorsPart::SentWithHash && stated::says_sent_without_hash(self.args);
        stated::is_retry(execution, booked.execution.as_ref()) && !is_sent_again
    }
}

fn require_own_word_suffices(state: ExecutionState, booked: &Booked) -> Result<()> {
    let names_payer = booked.terms.as_ref().is_some_and(|terms| terms.payer.is_some());
    let has_failed = booked.execution.as_ref().is_some_and(|latest| latest.state == ExecutionState::Failed);
    match state {
        ExecutionState::Confirmed => bail!("only a node can confirm a payment. Give --tx HASH and --rpc URL"),
        ExecutionState::Failed if names_payer => {
            bail!(
                "its authorisation may still be used, so only a node can show that it failed. Give --rpc URL"
            )
        }
        ExecutionState::Submitted if has_failed => bail!(
            "this payment has failed, and only a confirmation can follow that. Give --tx HASH with --rpc URL, and do \
             so before you confirm other payments by that transaction"
        ),
        _ => Ok(()),
    }
}
