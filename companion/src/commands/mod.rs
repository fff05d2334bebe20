//! One module a command.

mod answer;
mod audit;
mod emit;
mod export;
mod init;
mod key;
mod log;
mod outcome;
mod record;
mod statement;
mod token;
mod trust;
mod verify;

use anyhow::Result;
use capsule_verifier::issue::Reply;
use clap::CommandFactory;

use crate::{
    args::{Args, Command},
    exit::Exit,
    gate,
    home::Home,
    publish, terminal,
};

pub fn run(command: Command) -> Result<Exit> {
    let home = Home::locate();
    match command {
        // Checking needs no home, so a user who has none can still do it.
        Command::Verify(args) => verify::run(args, home.ok().as_ref()),
        Command::Audit(args) => audit::run(&args, home.ok().as_ref()),
        Command::Init { new_ledger } => init::run(&home?, new_ledger),
        Command::Key(args) => key::run(&args, &home?),
        Command::Trust(args) => trust::run(args, &home?),
        Command::Emit(args) => emit::run(&args, &home?),
        Command::Serve(args) => gate::serve(&args, home?),
        Command::Token(args) => token::run(args, &home?),
        Command::Approve(args) => answer::run(
            &args.answer,
            if args.over_budget { Reply::ApproveOverBudget } else { Reply::Approve },
            &home?,
        ),
        Command::Reject(args) => answer::run(&args, Reply::Reject, &home?),
        Command::Record(args) => record::run(&args, &home?),
        Command::Export(args) => export::run(&args, &home?),
        Command::Statement(args) => statement::run(&args, &home?),
        Command::Log(args) => log::run(args, &home?),
        Command::Publish(args) => publish::run(&args, &home?),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "capsule", &mut script);
            terminal::print_raw(&String::from_utf8(script)?).map(|()| Exit::Success)
        }
    }
}
