//! `capsule`: gathers input for `capsule-verifier`, keeps the issuer's key and ledger, and prints the results.

mod args;
mod briefing;
mod commands;
mod destination;
mod exit;
mod files;
mod gate;
mod home;
mod ledger;
mod node;
mod output;
mod own_keys;
mod proofs;
mod publish;
mod terminal;
mod tokens;

use std::process::ExitCode;

use capsule_verifier::issue::IssueError;
use clap::Parser;

use crate::{args::Args, exit::Exit};

fn main() -> ExitCode {
    let exit = match Args::try_parse() {
        Ok(args) => commands::run(args.command).unwrap_or_else(|error| {
            terminal::complain("error", &format!("{error:#}{}", remedy(&error)));
            Exit::Error
        }),
        // clap would exit with 2, which here means a failed proof.
        Err(usage) => {
            let _ = usage.print();
            if usage.use_stderr() { Exit::Error } else { Exit::Success }
        }
    };
    ExitCode::from(exit as u8)
}

/// The command that gets past one of the verifier's refusals.
fn remedy(error: &anyhow::Error) -> &'static str {
    match error.downcast_ref() {
        Some(IssueError::ClockBehind { .. }) => {
            ". Set the clock right. If it is right now and ran ahead before, run `capsule log correct-clock`"
        }
        Some(IssueError::OverBudget(_)) => ". To accept it, add --over-budget",
        _ => "",
    }
}
