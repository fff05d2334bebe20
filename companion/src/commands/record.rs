//! `capsule record`.

use anyhow::{Context, Result, bail, ensure};
use capsule_verifier::{
    Address, Decision, Execution, ExecutionState, Terms, Transfer,
    internals::Booked,
    issue::{Issuer, Policy},
};

use super::outcome::deliver;
use crate::{
    args::Record,
    destination::Destination,
    exit::Exit,
    files,
    home::{self, Home},
    ledger::{Books, Ledger, Stored, Which},
    node::{
        Node,
        settlement::{self, Expected, Settlement},
    },
    terminal::{self, PLAIN, Screen},
};

struct Recorder<'a> {
    args: &'a Record,
    home: &'a Home,
    issuer: Issuer,
    node: Option<Node>,
}

pub fn run(args: &Record, home: &Home) -> Result<Exit> {
    let node = args.rpc.as_deref().map(Node::new).transpose()?;
    let (recorder, mut ledger) = (Recorder { args, home, issuer: home.issuer()?, node }, Ledger::open(home)?);
    match &args.id {
        Some(id) => recorder.record(&mut ledger, id),
        None => recorder.record_submitted(&mut ledger),
    }
}

impl Recorder<'_> {
    /// One payment's trouble does not stop the others. The gravest result is the exit code.
    fn record_submitted(&self, ledger: &mut Ledger) -> Result<Exit> {
        let mut waiting = vec![];
        ledger.read()?.each_payment(Which::Submitted, None, |stored| {
            waiting.push(stored.id);
            Ok(())
        })?;
        if waiting.is_empty() && !self.args.out.json {
            Screen::default().line(PLAIN, "No payment waits for a node.").print()?;
        }
        let record = |id: &String| {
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
        let args = self.args;
        // The node is asked before the lock is taken, so that a slow one holds up no payment.
        let (stored, _, asked_about) = self.load(&ledger.read()?, id)?;
        let settlement = match &self.node {
            Some(node) => match self.ask(node, &ledger.read()?, &stored, &asked_about)? {
                Some(settlement) => Some(settlement),
                None => return Ok(Exit::Pending),
            },
            None => None,
        };

        let books = ledger.write()?;
        let (stored, capsule, booked) = self.load(&books, id)?;
        let destination = Destination::check(&args.out, &stored.id, Some(&capsule), self.home)?;
        let (mut execution, latest) = (as_stated(args, &booked)?, booked.execution.as_ref());
        let mut exit = Exit::Success;
        if let Some(settlement) = settlement {
            ensure!(
                execution.tx_hash == transaction(args, &asked_about),
                "another transaction was recorded meanwhile. Try again"
            );
            exit = settle(&mut execution, settlement, &books, &stored)?;
            require_meant(args, &execution, latest)?;
        }
        let is_past = self.node.is_some()
            && latest.is_some_and(|it| it.state.is_ending() && it.state >= execution.state);
        if is_past || is_retry(args, &execution, latest) {
            drop(books);
            return deliver(&stored.id, &capsule, None, &destination, true, &args.out).map(|()| exit);
        }
        let is_earned = execution.state != ExecutionState::Confirmed || execution.transfer.is_some();
        ensure!(is_earned, "only a node can confirm a payment. Give --tx HASH and --rpc URL");
        let mut writer = self.issuer.writer(home::moment()?, books.head()?)?;
        let (capsule, recorded) = writer.record(&capsule, &execution)?;
        books.set_execution(stored.number, &execution, &capsule)?;
        for (_, excess) in recorded.spends.iter().skip(booked.spends.len()) {
            books.add_spend(excess)?;
        }
        books.add_events(stored.number, &writer.into_events())?;
        books.commit()?;
        deliver(&stored.id, &capsule, None, &destination, false, &args.out).map(|()| exit)
    }

    fn load(&self, books: &Books<'_>, id: &str) -> Result<(Stored, String, Booked)> {
        let stored = books.payment(id)?;
        let outcome = stored.outcome;
        ensure!(
            outcome == Decision::Allow,
            "only an allowed payment can be executed, and {id} was {}",
            outcome.past_tense()
        );
        stored.require_signer(&self.issuer)?;
        let capsule = books.capsule(&stored)?;
        let booked = self.issuer.key().inspect(&capsule)?;
        Ok((stored, capsule, booked))
    }

    /// `None` for a payment that `--submitted` cannot ask this node about.
    fn ask(
        &self,
        node: &Node,
        books: &Books<'_>,
        stored: &Stored,
        booked: &Booked,
    ) -> Result<Option<Settlement>> {
        let args = self.args;
        ensure!(
            args.state.is_none_or(|state| state >= ExecutionState::Submitted),
            "a payment that was not sent has no transaction"
        );
        let (hash, chain) = (transaction(args, booked), chain_id(args, booked)?);
        if args.submitted && (hash.is_none() || chain != Some(node.chain_id()?)) {
            let why = if hash.is_none() {
                "has no transaction on record"
            } else {
                "is on another chain than this node"
            };
            terminal::complain("still waiting", &format!("{} {why}", stored.id));
            return Ok(None);
        }
        let hash =
            hash.with_context(|| format!("{} has no transaction on record. Give --tx HASH", stored.id))?;
        let chain = chain.with_context(|| {
            format!("no node can confirm a payment on {}, which has no chain id", booked.request.chain())
        })?;
        let on_record = booked.execution.as_ref().filter(|latest| latest.tx_hash.as_ref() == Some(&hash));
        if let Some(Execution { block_number: Some(block), transfer: Some(transfer), .. }) = on_record {
            return Ok(Some(Settlement::Paid { block: *block, transfers: vec![transfer.clone()] }));
        }
        ensure!(stored.transfer.is_none(), "{} is already confirmed by another transfer", stored.id);

        // The policy in force may name a wallet, or an asset, that the deciding one did not.
        let in_force = stored.policy_in_force(self.home).and_then(|path| files::read_policy(&path));
        let decided_by = books.policy(stored)?;
        let policies: Vec<&Policy> =
            [Some(&decided_by), in_force.as_ref().ok()].into_iter().flatten().collect();
        let terms =
            booked.terms.clone().map_or_else(|| terms_of_older(booked, &decided_by, &in_force), Ok)?;
        let listed = policies.iter().flat_map(|policy| policy.payers(&booked.request.chain()));
        let payers: Vec<Address> =
            terms.payer.or(args.from).map_or_else(|| listed.collect(), |payer| vec![payer]);
        let expected = Expected {
            hash: hash.parse()?,
            chain,
            terms: &terms,
            payers: &payers,
            allowed_at: booked.time,
            is_on_record: on_record.is_some(),
            takes_other_amount: args.state == Some(ExecutionState::Confirmed),
            confirmations: args.confirmations.or(booked.request.chain().is_local().then_some(1)),
        };
        settlement::look_up(node, &expected).map(Some)
    }
}

/// An allow from before `rules: 2` signs no terms, so they are worked out now.
fn terms_of_older(booked: &Booked, decided_by: &Policy, in_force: &Result<Policy>) -> Result<Terms> {
    let terms = decided_by
        .terms(&booked.request)
        .or_else(|unknown| in_force.as_ref().map_or(Err(unknown), |it| it.terms(&booked.request)));
    terms.context("this payment was allowed without terms, and the policy in force gives it none")
}

/// The transaction that the flags name, or else the one on record.
fn transaction(args: &Record, booked: &Booked) -> Option<String> {
    args.tx.map(|hash| hash.to_string()).or_else(|| booked.execution.as_ref()?.tx_hash.clone())
}

fn chain_id(args: &Record, booked: &Booked) -> Result<Option<u64>> {
    let chain = booked.request.chain();
    match (chain.id(), args.chain_id) {
        (Some(known), Some(given)) if known != given => {
            bail!("the request's chain, {chain}, has the id {known}, not {given}")
        }
        (known, given) => Ok(known.or(given).or_else(|| booked.execution.as_ref()?.chain_id)),
    }
}

/// What the flags say, with what they leave out carried over from the latest event.
fn as_stated(args: &Record, booked: &Booked) -> Result<Execution> {
    let latest = booked.execution.as_ref();
    // A simulation's reference is not the real job's.
    let real =
        latest.filter(|latest| latest.state != ExecutionState::Simulated || args.state == Some(latest.state));
    let executor =
        args.executor.as_ref().map(|name| name.to_lowercase()).or_else(|| Some(latest?.executor.clone()));
    let tx_hash = transaction(args, booked);
    Ok(Execution {
        state: args.state.unwrap_or(ExecutionState::Submitted),
        executor: executor.unwrap_or("none".into()),
        reference: args.reference.clone().or_else(|| real?.reference.clone()),
        evidence: args.evidence.clone(),
        chain_id: chain_id(args, booked)?.filter(|_| tx_hash.is_some()),
        tx_hash,
        block_number: None,
        transfer: None,
    })
}

fn settle(
    execution: &mut Execution,
    settlement: Settlement,
    books: &Books<'_>,
    stored: &Stored,
) -> Result<Exit> {
    let (state, block, exit) = match settlement {
        Settlement::Unsettled(why) => {
            terminal::complain("not confirmed yet", &why);
            (ExecutionState::Submitted, None, Exit::Pending)
        }
        Settlement::Reverted { block } => (ExecutionState::Failed, Some(block), Exit::Denied),
        Settlement::Paid { block, transfers } => {
            claim_transfer(execution, transfers, books, stored)?;
            (ExecutionState::Confirmed, Some(block), Exit::Success)
        }
    };
    (execution.state, execution.block_number) = (state, block);
    Ok(exit)
}

/// Takes the first transfer that confirms no other payment.
fn claim_transfer(
    execution: &mut Execution,
    transfers: Vec<Transfer>,
    books: &Books<'_>,
    stored: &Stored,
) -> Result<()> {
    let mut claimant = String::new();
    for transfer in transfers {
        execution.transfer = Some(transfer);
        let id = execution.transfer_id();
        match books.payment_with_transfer(id.as_deref().unwrap_or_default())? {
            Some(other) if other.number != stored.number => claimant = other.id,
            _ if stored.transfer.is_none() || stored.transfer == id => return Ok(()),
            _ => {}
        }
    }
    ensure!(stored.transfer.is_none(), "{} is already confirmed by another transfer", stored.id);
    bail!("this transfer already confirms {claimant}, and one transfer confirms one payment")
}

/// What a node says of a transaction settles the payment, so a swap that looks like a slip must be asked for by name.
fn require_meant(args: &Record, execution: &Execution, latest: Option<&Execution>) -> Result<()> {
    let is_unasked = args.state != Some(ExecutionState::Confirmed);
    let waiting = latest.filter(|latest| is_unasked && !latest.state.is_ending());
    match waiting.and_then(|latest| latest.tx_hash.as_ref()) {
        Some(recorded) if execution.tx_hash.as_ref() != Some(recorded) => {
            bail!("the transaction on record is {recorded}. If this one replaced it, add --state confirmed")
        }
        _ => Ok(()),
    }
}

fn is_retry(args: &Record, new: &Execution, latest: Option<&Execution>) -> bool {
    latest.is_some_and(|latest| {
        let evidence = args.evidence.clone().or_else(|| latest.evidence.clone());
        *latest == Execution { evidence, ..new.clone() }
    })
}
