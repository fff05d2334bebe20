//! `capsule record`.

use anyhow::{Context, Result, bail, ensure};
use capsule_verifier::{
    Decision, Execution, ExecutionState,
    issue::{Booked, Chain, Issuer},
};

use super::outcome::deliver;
use crate::{
    args::Record,
    exit::Exit,
    home::{self, Home},
    ledger::{Books, Ledger, Stored},
    node::{
        Node,
        settlement::{self, Settlement},
    },
    output::Destination,
    terminal,
};

const LOCAL_CHAIN: u64 = 31_337;
const DEFAULT_CONFIRMATIONS: u64 = 12;

pub fn run(args: &Record, home: &Home) -> Result<Exit> {
    let (issuer, mut ledger) = (home.issuer()?, Ledger::open(home)?);
    // The node is asked before the lock is taken, so that a slow one holds up no payment.
    let (_, _, booked) = load(&ledger.read()?, &args.id, &issuer)?;
    let settlement = ask_node(args, &booked)?;

    let books = ledger.write()?;
    let (stored, capsule, booked) = load(&books, &args.id, &issuer)?;
    let destination = Destination::check(&args.out, &stored.id, Some(&capsule), home)?;
    let mut execution = as_stated(args, &booked)?;
    if let Some(settlement) = settlement {
        settle(&mut execution, settlement, &books, &stored)?;
        require_meant(args, &execution, &booked)?;
    }
    if is_retry(args, &execution, booked.payment.execution.as_ref()) {
        drop(books);
        return deliver(&stored.id, &capsule, &destination, true, &args.out).map(|()| Exit::Success);
    }
    let is_earned = execution.state != ExecutionState::Confirmed || execution.transfer.is_some();
    ensure!(is_earned, "only a node can confirm a payment. Give --tx HASH and --rpc URL");
    let mut writer = issuer.writer(home::moment()?, books.head()?);
    let capsule = writer.record(&capsule, &execution)?;
    books.set_execution(stored.number, &execution, &capsule)?;
    books.add_events(stored.number, &writer.into_events())?;
    books.commit()?;
    deliver(&stored.id, &capsule, &destination, false, &args.out).map(|()| Exit::Success)
}

fn load(books: &Books<'_>, id: &str, issuer: &Issuer) -> Result<(Stored, String, Booked)> {
    let stored = books.payment(id)?;
    ensure!(
        stored.outcome == Decision::Allow,
        "only an allowed payment can be executed, and {id} was {}",
        stored.outcome.past_tense()
    );
    stored.require_signer(issuer)?;
    let capsule = books.capsule(&stored)?;
    let booked = issuer.key().inspect(&capsule)?;
    Ok((stored, capsule, booked))
}

fn chain_id(args: &Record, booked: &Booked) -> Result<Option<u64>> {
    let name = booked.request.chain();
    match (Chain::named(name).map(|chain| chain.id), args.chain_id) {
        (Some(known), Some(given)) if known != given => {
            bail!("the request's chain, {name}, has the id {known}, not {given}")
        }
        (known, given) => Ok(known.or(given)),
    }
}

fn ask_node(args: &Record, booked: &Booked) -> Result<Option<Settlement>> {
    let (Some(url), Some(hash)) = (&args.rpc, args.tx) else { return Ok(None) };
    ensure!(
        args.state.is_none_or(|state| state >= ExecutionState::Submitted),
        "a payment that was not sent has no transaction"
    );
    let name = booked.request.chain();
    let chain = chain_id(args, booked)?
        .with_context(|| format!("the chain \"{name}\" is not a common one. Give its id with --chain-id"))?;
    let depth = args.confirmations.unwrap_or(if chain == LOCAL_CHAIN { 1 } else { DEFAULT_CONFIRMATIONS });
    settlement::look_up(&Node::new(url)?, hash, chain, depth, booked).map(Some)
}

/// What the flags say, with what they leave out carried over from the latest event.
fn as_stated(args: &Record, booked: &Booked) -> Result<Execution> {
    let latest = booked.payment.execution.as_ref();
    // A simulation's reference is not the real job's.
    let real =
        latest.filter(|latest| latest.state != ExecutionState::Simulated || args.state == Some(latest.state));
    let tx_hash = args.tx.map(|hash| hash.to_string()).or_else(|| real?.tx_hash.clone());
    Ok(Execution {
        state: args.state.unwrap_or(ExecutionState::Submitted),
        executor: args
            .executor
            .as_ref()
            .map(|name| name.to_lowercase())
            .or_else(|| Some(latest?.executor.clone()))
            .unwrap_or("none".into()),
        reference: args.reference.clone().or_else(|| real?.reference.clone()),
        evidence: args.evidence.clone(),
        chain_id: chain_id(args, booked)?.or_else(|| real?.chain_id).filter(|_| tx_hash.is_some()),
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
) -> Result<()> {
    (execution.state, execution.block_number) = match &settlement {
        Settlement::Unsettled(why) => {
            terminal::complain("not confirmed yet", why);
            (ExecutionState::Submitted, None)
        }
        Settlement::Reverted { block } => (ExecutionState::Failed, Some(*block)),
        Settlement::Paid { block, .. } => (ExecutionState::Confirmed, Some(*block)),
    };
    let Settlement::Paid { transfers, .. } = settlement else { return Ok(()) };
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

/// A final state cannot be taken back, so one that looks like a slip must be asked for by name.
fn require_meant(args: &Record, execution: &Execution, booked: &Booked) -> Result<()> {
    let (latest, state) = (booked.payment.execution.as_ref(), execution.state);
    if !state.is_final() || args.state == Some(state) || latest.is_some_and(|it| it.state.is_final()) {
        return Ok(());
    }
    let state = state.name();
    if let Some(recorded) = latest.and_then(|latest| latest.tx_hash.as_ref()) {
        ensure!(
            execution.tx_hash.as_ref() == Some(recorded),
            "the transaction on record is {recorded}. If this one replaced it, add --state {state}"
        );
    }
    if let Some(transfer) = execution.transfer.as_ref().filter(|it| !booked.request.seems_paid_in(it)) {
        let paid = transfer.token_symbol.as_deref().unwrap_or("the chain's own coin");
        let asked = booked.payment.token.as_deref().unwrap_or_default();
        bail!("the request is for {asked}, but this pays in {paid}. If that is meant, add --state {state}");
    }
    Ok(())
}

fn is_retry(args: &Record, new: &Execution, latest: Option<&Execution>) -> bool {
    latest.is_some_and(|latest| {
        let evidence = args.evidence.clone().or_else(|| latest.evidence.clone());
        *latest == Execution { evidence, ..new.clone() }
    })
}
