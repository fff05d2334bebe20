//! The commands, with their examples and exit codes.

mod checking;
mod gate;
mod issuing;
mod period;

pub use checking::{Audit, Checking, Keys, Trust, Verify};
use clap::{Parser, Subcommand};
pub use gate::{Serve, Token};
pub use issuing::{
    Answer, Approve, Emit, Export, Key, KeyCommand, List, Log, Out, Publish, Record, Statement,
};

/// Emits, verifies and audits proofs that a policy allowed or refused an AI agent's payment.
#[derive(Parser)]
#[command(
    name = "capsule",
    version,
    after_help = "\
Example:
  capsule init
  capsule emit request.json --out capsule.json
  capsule verify capsule.json

CAPSULE_HOME holds the key, policy, ledger and known signers. It defaults to your data folder."
)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Check proofs, offline
    #[command(after_help = "\
Example:
  capsule verify capsule.json --key-file issuer.pub

Exit: 0 verified, 1 unreadable or an error, 2 failed, 3 intact or incomplete, 4 a --require or --expect flag is not met.")]
    Verify(Verify),
    /// Check a set of capsules for replays, forks and exceeded caps, and add them up
    #[command(after_help = "\
Example:
  capsule audit november/ --key-file issuer.pub --csv > november.csv

Exit: as for verify, and 2 when a finding is an error.")]
    Audit(Audit),
    /// Make a signing key, a ledger, and a starter policy and request
    #[command(after_help = "Example:\n  capsule init")]
    Init {
        /// Start an empty ledger under an existing key. If that key has signed before, its log forks
        #[arg(long)]
        new_ledger: bool,
    },
    /// Print your public key, or replace it
    #[command(after_help = "Example:\n  capsule key > issuer.pub")]
    Key(Key),
    /// Manage the list of signers that you trust
    #[command(subcommand, after_help = "Example:\n  capsule trust add Acme --key-file acme.pub")]
    Trust(Trust),
    /// Decide a payment request, record the decision and write its capsule
    #[command(after_help = "\
Example:
  capsule emit request.json --idempotency-key order-17 --out capsule.json && pay
  capsule emit --x402 challenge.json --url https://data.example.com/v1/prices --agent research-agent --task report-7

Exit: 0 a new allow, 1 an error, 3 a dry run that would allow, 4 denied, 5 a person must decide, \
6 a repeated idempotency key.")]
    Emit(Emit),
    /// Run the gate, which agents ask over HTTP before they pay
    #[command(after_help = "Example:\n  capsule serve --on-pending ./notify-finance")]
    Serve(Serve),
    /// Manage the tokens with which agents sign in to the gate
    #[command(subcommand, after_help = "Example:\n  capsule token add research-agent")]
    Token(Token),
    /// Approve a payment that waits for a person
    #[command(after_help = "\
Example:
  capsule approve pr-01K65CJJCW8VFRF6ABWKRBFREQ --by 'Finance desk' --reason 'Quoted price' && pay

Exit: 0 allowed, 1 an error, 4 denied by a budget, 6 allowed, and the gate will give the go-ahead to its agent.")]
    Approve(Approve),
    /// Reject a payment that waits for a person
    #[command(after_help = "\
Example:
  capsule reject pr-01K65CJJCW8VFRF6ABWKRBFREQ --by 'Finance desk' --reason 'Not ordered'

Exit: 4 denied, 1 an error.")]
    Reject(Answer),
    /// Record what became of an allowed payment, and write its updated capsule
    #[command(after_help = "\
Example:
  capsule record pr-01K65CJJCW8VFRF6ABWKRBFREQ --state submitted --executor keeperhub --ref job-42
  capsule record pr-01K65CJJCW8VFRF6ABWKRBFREQ --tx \"$TX_HASH\" --rpc \"$RPC_URL\" --from \"$WALLET\"
  capsule record --submitted --rpc \"$RPC_URL\"

Exit: 0 recorded, 1 an error. With --rpc: 0 confirmed, 4 failed, 5 not yet.")]
    Record(Record),
    /// Write a stored capsule again, or all of a period's
    #[command(after_help = "Example:\n  capsule export pr-01K65CJJCW8VFRF6ABWKRBFREQ --out capsule.json")]
    Export(Export),
    /// Write a period's capsules with a signed statement, from which an audit can tell that none is left out
    #[command(
        after_help = "Example:\n  capsule statement --month 2027-01 --out january.zip\n\nWith no period, it covers the whole ledger."
    )]
    Statement(Statement),
    /// Read, check and back up the ledger
    #[command(subcommand, after_help = "Example:\n  capsule log list --pending")]
    Log(Log),
    /// Make or add to a proof site, with a summary page and a badge for each capsule
    #[command(after_help = "Example:\n  capsule publish capsules/ --into site --name Acme")]
    Publish(Publish),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(capsule completions bash)")]
    Completions { shell: clap_complete::Shell },
}
