//! `capsule serve`: the gate, which lets agents ask for payments without reaching `CAPSULE_HOME`.

mod connections;
mod notify;
mod payments;
mod reply;
mod reports;
mod routes;

use std::{
    num::NonZeroU32,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use anyhow::{Context, Result};
use capsule_verifier::issue::Policy;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use tokio::{net::TcpListener, runtime::Runtime};

use self::notify::Notifier;
use crate::{args::Serve, exit::Exit, files, home::Home, ledger::Ledger, terminal, tokens::Tokens};

/// How many seconds' worth of requests an agent may make at once.
const BURST_SECONDS: NonZeroU32 = NonZeroU32::new(5).unwrap();

/// Policy, key and tokens are read for each request, so that a change to any applies at once.
struct Gate {
    home: Home,
    ledger: Mutex<Ledger>,
    rates: DefaultKeyedRateLimiter<String>,
    notifier: Option<Notifier>,
}

impl Gate {
    /// A transaction that a panic left open was rolled back, so the ledger is sound even then.
    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn policy(&self) -> Result<Policy> {
        files::read_policy(&self.home.policy_path()?)
    }
}

pub fn serve(args: &Serve, home: Home) -> Result<Exit> {
    let ledger = Ledger::open(&home)?;
    let key = home.issuer()?.key();
    if Tokens::read(&home)?.tokens.is_empty() {
        terminal::complain("warning", "no agent has a token yet. Run `capsule token add AGENT`");
    }
    if !args.listen.ip().is_loopback() {
        terminal::complain(
            "warning",
            "the gate speaks plain HTTP. Put a TLS proxy before it, or tokens can be read",
        );
    }
    Runtime::new()?.block_on(async {
        let gate = Gate {
            ledger: Mutex::new(ledger),
            rates: RateLimiter::keyed(
                Quota::per_second(args.rate).allow_burst(args.rate.saturating_mul(BURST_SECONDS)),
            ),
            notifier: args.on_pending.clone().map(Notifier::start),
            home,
        };
        if let Err(error) = gate.policy() {
            terminal::complain(
                "warning",
                &format!("nothing is allowed until the policy is mended: {error:#}"),
            );
        }
        let listener = TcpListener::bind(args.listen).await;
        let listener = listener.with_context(|| format!("cannot listen on {}", args.listen))?;
        terminal::print_raw(&format!(
            "Listening on http://{}\nIssuer's key: {key}\n",
            listener.local_addr()?
        ))?;
        connections::accept(listener, routes::router(Arc::new(gate))).await
    })
}
