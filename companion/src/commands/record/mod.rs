//! `capsule record`.

mod asking;
mod claims;
mod rivals;
mod stated;

use anyhow::{Result, bail, ensure};
use capsule_verifier::{Execution, ExecutionState, internals::OperatorsPart};

use self::asking::{Answer, Question};
use super::outcome::deliver;
use crate::{
    args::Record,
    destination::Destination,
    exit::Exit,
    home::Home,
    ledger::{Allowed, Books, Ledger, Stored, Which},
    node::{Node, settlement::Settlement},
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
        let (execution, exit) = self.settle(answer, &books, &now)?;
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
        let latest = booked.execution.as_ref();
        let destination = Destination::check(out, &stored.id, Some(capsule), self.home)?;
        let is_from_node = self.node.is_some();
        let is_past =
            is_from_node && latest.is_some_and(|it| it.state.is_ending() && it.state >= execution.state);
        if let Some(hash) = self.args.tx.filter(|_| is_past && !execution.state.is_ending()) {
            let remedy = format!(
                "only a confirmation can follow a failure. Do not pay again, and give --tx {hash} again later"
            );
            terminal::complain("not recorded", &remedy);
        }
        if is_past
            && latest.is_some_and(|it| it.state == ExecutionState::Failed)
            && self.args.tx.is_none()
            && stated::says_sent(self.args)
        {
            terminal::complain(
                "not recorded",
                "it is on record as failed. If it was paid after all, give --tx HASH",
            );
        }
        // After a transaction was named, "sent" with no hash may mean another one.
        let is_sent_again = booked.operator == OperatorsPart::SentWithHash
            && self.args.tx.is_none()
            && stated::says_sent(self.args);
        if is_past || (stated::is_retry(execution, latest) && !is_sent_again) {
            drop(books);
            return deliver(&stored.id, capsule, None, &destination, true, out);
        }
        let names_payer = booked.terms.as_ref().is_some_and(|terms| terms.payer.is_some());
        match execution.state {
            ExecutionState::Confirmed if !is_from_node => {
                bail!("only a node can confirm a payment. Give --tx HASH and --rpc URL")
            }
            ExecutionState::Failed if names_payer && !is_from_node => {
                bail!(
                    "its authorisation may still be used, so only a node can show that it failed. Give --rpc URL"
                )
            }
            _ => {}
        }
        let capsule = books.add_execution(allowed, execution, self.home)?;
        books.commit()?;
        deliver(&stored.id, &capsule, None, &destination, false, out)
    }

    fn settle(&self, answer: Answer, books: &Books<'_>, allowed: &Allowed) -> Result<(Execution, Exit)> {
        let mut execution = stated::execution(self.args, &allowed.booked)?;
        let is_open = matches!(answer.settlement, Settlement::Unsettled(_));
        // Until the payment ends, a transaction that the operator names must stay on record to be asked about.
        let named = self.args.tx.filter(|_| is_open);
        let may_pay_too = allowed.booked.operator.has_unnamed_transfer()
            || (stated::says_sent(self.args) && self.args.tx.is_none());
        // The authorisation's transaction must not pass for one that the operator has named.
        if !(is_open && answer.is_of_authorization && may_pay_too) {
            execution.tx_hash = named.or(answer.transaction).map(|hash| hash.to_string());
        }
        execution.chain_id = stated::chain_id(self.args, &allowed.booked)?;
        if !answer.is_of_authorization {
            stated::require_meant(self.args, &execution, allowed.booked.execution.as_ref())?;
        }
        let mut fail_because = |why: &str, block| {
            execution.evidence.get_or_insert(why.into());
            (ExecutionState::Failed, Some(block), Exit::Denied)
        };
        let (state, block, exit) = match answer.settlement {
            Settlement::Unsettled(why) => {
                terminal::complain("not confirmed yet", &why);
                (ExecutionState::Submitted, None, Exit::Pending)
            }
            Settlement::Reverted { block } => (ExecutionState::Failed, Some(block), Exit::Denied),
            Settlement::Cancelled { block } => fail_because("The payer cancelled the authorisation.", block),
            Settlement::Lapsed { block } => fail_because("The authorisation expired unused.", block),
            Settlement::Paid { block, fitting, moved } => {
                claims::take_first(&mut execution, fitting, books, &allowed.stored)?;
                if let Some(remark) = claims::remark_on_others(&execution, moved, books)? {
                    add_remark(&mut execution, &remark, &allowed.stored);
                }
                let is_by_agent = match answer.is_of_authorization {
                    true => answer.authorization.is_some(),
                    false => execution.tx_hash_from_agent,
                };
                if is_by_agent && may_pay_too {
                    let remark = "The operator also recorded it as sent, so it may have been paid twice.";
                    add_remark(&mut execution, remark, &allowed.stored);
                }
                (ExecutionState::Confirmed, Some(block), Exit::Success)
            }
        };
        for hash in answer.rivals {
            add_remark(
                &mut execution,
                &format!("The transaction {hash} may have paid this too."),
                &allowed.stored,
            );
        }
        execution.tx_hash_from_agent &= !answer.is_of_authorization && !state.is_ending();
        execution.agents_word_only &= !state.is_ending();
        let authorization = answer.authorization.filter(|_| state.is_ending());
        Ok((Execution { state, block_number: block, authorization, ..execution }, exit))
    }
}

/// Money that no total counts is signed into the capsule, so that its readers hear of it as well as the operator.
fn add_remark(execution: &mut Execution, remark: &str, stored: &Stored) {
    terminal::complain("warning", &format!("{}: {remark} No total counts that", stored.id));
    execution.evidence = Some(match &execution.evidence {
        Some(given) => format!("{remark} {given}"),
        None => remark.into(),
    });
}
