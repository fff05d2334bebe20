//! The arguments of the issuer's commands.

use std::path::PathBuf;

use capsule_verifier::{Address, ExecutionState, Sha256};
use clap::{
    Args as Group, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};

use super::{Keys, period::During};

#[derive(Group)]
pub struct Out {
    /// Where to write the capsule [default: ID.json]
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Replace that file even if it holds something else
    #[arg(long)]
    pub force: bool,
    /// Print the payment's id and outcome as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Group)]
pub struct Emit {
    /// The request, as JSON; - is standard input
    #[arg(required_unless_present = "x402", conflicts_with = "Purchase")]
    pub request: Option<PathBuf>,
    #[command(flatten)]
    pub purchase: Purchase,
    /// The policy, as JSON or YAML [default: the one in CAPSULE_HOME]
    #[arg(long, value_name = "FILE")]
    pub policy: Option<PathBuf>,
    /// Your name for this payment. A retry under it never allows a second time
    #[arg(long, value_name = "KEY", value_parser = short_text)]
    pub idempotency_key: Option<String>,
    /// The agent's ENS name, to state in the capsule
    #[arg(long, value_name = "NAME", value_parser = short_text)]
    pub ens_name: Option<String>,
    /// Explain the decision rule by rule, and record nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub out: Out,
}

#[derive(Group)]
pub struct Purchase {
    /// In place of a request: a seller's x402 challenge, as JSON or as the header's value
    #[arg(long, value_name = "FILE", requires_all = ["url", "agent", "task"])]
    pub x402: Option<PathBuf>,
    /// The address that was really fetched, after any redirect
    #[arg(long, value_name = "URL")]
    pub url: Option<String>,
    /// The HTTP method that it was fetched with [default: GET]
    #[arg(long, value_name = "METHOD")]
    pub method: Option<String>,
    /// The agent that wants to pay
    #[arg(long, value_name = "ID")]
    pub agent: Option<String>,
    /// What it is doing
    #[arg(long, value_name = "ID")]
    pub task: Option<String>,
    /// The wallet that will pay [default: the policy's first payer on that chain]
    #[arg(long, value_name = "ADDRESS")]
    pub payer: Option<Address>,
}

#[derive(Group)]
pub struct Answer {
    /// The payment's id
    pub id: String,
    /// Who decides. It goes in the signed event
    #[arg(long, value_name = "NAME", value_parser = short_text)]
    pub by: String,
    /// Why. It goes in the signed event
    #[arg(long, value_name = "TEXT", value_parser = long_text)]
    pub reason: Option<String>,
    /// The policy in force [default: the file that the request was emitted under]
    #[arg(long, value_name = "FILE")]
    pub policy: Option<PathBuf>,
    #[command(flatten)]
    pub out: Out,
}

#[derive(Group)]
pub struct Approve {
    #[command(flatten)]
    pub answer: Answer,
    /// Also allow it beyond the caps that the policy lets a person exceed
    #[arg(long)]
    pub over_budget: bool,
}

#[derive(Group)]
pub struct Record {
    /// The payment's id
    #[arg(required_unless_present = "submitted")]
    pub id: Option<String>,
    /// Ask the node about every open payment that is submitted, or whose terms name a payer
    #[arg(long, requires = "rpc", conflicts_with_all = ["id", "state", "executor", "reference", "evidence", "tx", "units", "chain_id", "out"])]
    pub submitted: bool,
    /// How far it has come. Only a node can make it confirmed
    #[arg(long, value_parser = execution_state(), required_unless_present_any = ["tx", "rpc"])]
    pub state: Option<ExecutionState>,
    /// Who executes it: keeperhub, uniswap or another name
    #[arg(long, value_name = "NAME", value_parser = short_text)]
    pub executor: Option<String>,
    /// The executor's own id for the job
    #[arg(long = "ref", value_name = "TEXT", value_parser = short_text)]
    pub reference: Option<String>,
    /// What the executor answered. It goes in the capsule, for all to read
    #[arg(long, value_name = "TEXT", value_parser = long_text)]
    pub evidence: Option<String>,
    /// The transaction's hash
    #[arg(long, value_name = "HASH")]
    pub tx: Option<alloy_primitives::B256>,
    /// A node to ask about the transaction. Its URL is never stored or printed
    #[arg(long, value_name = "URL")]
    pub rpc: Option<String>,
    /// The wallet that paid [default: any of the policy's payers]
    #[arg(long, value_name = "ADDRESS", requires = "rpc")]
    pub from: Option<Address>,
    /// With --state confirmed: the amount of this payment's transfer, where a transaction holds several
    #[arg(long, value_name = "N", requires_all = ["rpc", "state"])]
    pub units: Option<alloy_primitives::U256>,
    /// The id of the transaction's chain. It must be the request's, where that has one
    #[arg(long, value_name = "ID")]
    pub chain_id: Option<u64>,
    /// How deep the transaction's block must be [default: finalized, or 1 on a local chain]
    #[arg(long, value_name = "N", requires = "rpc", value_parser = clap::value_parser!(u64).range(1..))]
    pub confirmations: Option<u64>,
    #[command(flatten)]
    pub out: Out,
}

#[derive(Subcommand)]
pub enum Log {
    /// Show the payments, and the budgets left
    #[command(after_help = "Example:\n  capsule log list --pending")]
    List(List),
    /// Show one payment: what is asked, the rule, and whether the budgets fit now
    #[command(after_help = "Example:\n  capsule log show pr-01K65CJJCW8VFRF6ABWKRBFREQ")]
    Show {
        /// The payment's id
        id: String,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Check the whole ledger, and print its head hash
    #[command(
        after_help = "Example:\n  capsule log verify --head \"$PUBLISHED_HEAD\"\n\nExit: 0 sound, 1 an error, 2 not sound."
    )]
    Verify {
        /// An earlier head hash, which the ledger must still hold
        #[arg(long, value_name = "HASH")]
        head: Option<Sha256>,
        #[command(flatten)]
        during: During,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Sign that the clock ran ahead and is right again, so that payments can go on. No budget reopens
    #[command(after_help = "Example:\n  capsule log correct-clock")]
    CorrectClock,
    /// Copy the ledger to a new file, safely even while it is in use
    #[command(after_help = "Example:\n  capsule log backup ledger-2026-11-03.sqlite")]
    Backup { file: PathBuf },
    /// Put a backup in the ledger's place. Stop the gate and the agents first
    #[command(after_help = "Example:\n  capsule log restore ledger-2026-11-03.sqlite")]
    Restore {
        file: PathBuf,
        /// Restore it even though payments may be forgotten and the policy is not frozen
        #[arg(long)]
        force: bool,
    },
}

#[derive(Group)]
pub struct List {
    /// Only those that wait for a person
    #[arg(long)]
    pub pending: bool,
    /// Only the latest N
    #[arg(long, value_name = "N")]
    pub last: Option<u32>,
    #[command(flatten)]
    pub during: During,
    /// The policy whose budgets to show [default: the one in CAPSULE_HOME]
    #[arg(long, value_name = "FILE")]
    pub policy: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Group)]
pub struct Export {
    /// The payment's id. With a period in its place, --out is a folder
    #[arg(required_unless_present = "During", conflicts_with = "During")]
    pub id: Option<String>,
    #[command(flatten)]
    pub during: During,
    #[command(flatten)]
    pub out: Out,
}

#[derive(Group)]
pub struct Statement {
    #[command(flatten)]
    pub during: During,
    /// List only this recipient's capsules, and show nothing of other payments
    #[arg(long, value_name = "ADDRESS")]
    pub payee: Option<Address>,
    /// The ZIP to write
    #[arg(long, value_name = "FILE")]
    pub out: PathBuf,
    /// Replace that file if it exists
    #[arg(long)]
    pub force: bool,
    /// Print the period, totals and head as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Group)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Key {
    /// Print a signers.json with your present, earlier and revoked keys under this name
    #[arg(long, value_name = "NAME", value_parser = short_text)]
    pub signers: Option<String>,
    #[command(subcommand)]
    pub command: Option<KeyCommand>,
}

#[derive(Subcommand)]
pub enum KeyCommand {
    /// Make a new key. The ledger and its budgets carry on
    #[command(after_help = "Example:\n  capsule key rotate")]
    Rotate {
        /// Someone else may have the old key: revoke it, and reject the requests that wait under it
        #[arg(long)]
        leaked: bool,
    },
}

#[derive(Group)]
pub struct Publish {
    /// Capsules and statements, in files, folders or ZIPs. With none, the site is refreshed
    #[arg(value_name = "FILE|FOLDER")]
    pub paths: Vec<PathBuf>,
    /// The site's folder. A new or empty one gets the whole site
    #[arg(long, value_name = "DIR")]
    pub into: PathBuf,
    /// Take down the proof with this id, with its summary and badge
    #[arg(long, value_name = "ID", conflicts_with = "paths")]
    pub remove: Vec<String>,
    /// Publish even a set with a fork, an exceeded cap or another error. The site then shows the findings
    #[arg(long)]
    pub force: bool,
    /// The page to use: a folder that `make site` built, or a release's capsule-site.tar.gz
    #[arg(long, value_name = "DIR|FILE")]
    pub site: Option<PathBuf>,
    /// The site's web address, for the Markdown that embeds a badge. It is remembered
    #[arg(long, value_name = "URL")]
    pub url: Option<url::Url>,
    /// What the site calls the issuer [default: the name that it has already, or "the publisher"]
    #[arg(long, value_parser = short_text)]
    pub name: Option<String>,
    /// The issuer's keys, where they are not the one in CAPSULE_HOME
    #[command(flatten)]
    pub issuer: Keys,
}

fn execution_state() -> impl TypedValueParser<Value = ExecutionState> {
    let named = |name: String| {
        ExecutionState::ALL.into_iter().find(|state| state.name() == name).ok_or("no such state")
    };
    PossibleValuesParser::new(ExecutionState::ALL.map(ExecutionState::name)).try_map(named)
}

/// An empty value is most often a shell variable that was never set.
fn text_up_to(most: usize, text: &str) -> Result<String, String> {
    match text.trim().len() {
        0 => Err("it is empty".into()),
        length if length > most => Err(format!("it is longer than the limit of {most} bytes")),
        _ => Ok(text.trim().into()),
    }
}

fn short_text(text: &str) -> Result<String, String> {
    text_up_to(256, text)
}

fn long_text(text: &str) -> Result<String, String> {
    text_up_to(65_536, text)
}
