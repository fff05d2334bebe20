//! The command line.

use std::path::PathBuf;

use capsule_verifier::{ExecutionState, Root};
use clap::{
    Args as Group, Parser, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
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

Exit: 0 verified, 1 unreadable or an error, 2 failed, 3 intact or incomplete, 4 not an allow (--require-allow).")]
    Verify(Verify),
    /// Check a set of capsules for replays, forks and passed caps, and add them up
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
    /// Print your public key
    #[command(after_help = "Example:\n  capsule key > issuer.pub")]
    Key,
    /// Keep the list of known signers
    #[command(subcommand, after_help = "Example:\n  capsule trust add Acme --key-file acme.pub")]
    Trust(Trust),
    /// Decide a payment request, record the decision and write its capsule
    #[command(after_help = "\
Example:
  capsule emit request.json --idempotency-key order-17 --out capsule.json && pay

Exit: 0 a new allow, 1 an error, 3 a dry run that would allow, 4 denied, 5 a person must decide, \
6 a repeated idempotency key.")]
    Emit(Emit),
    /// Approve a payment that waits for a person
    #[command(after_help = "\
Example:
  capsule approve pr-01K65CJJCW8VFRF6ABWKRBFREQ --by 'Finance desk' --reason 'Quoted price' && pay

Exit: 0 allowed, 1 an error, 4 denied by a budget.")]
    Approve(Answer),
    /// Reject a payment that waits for a person
    #[command(after_help = "\
Example:
  capsule reject pr-01K65CJJCW8VFRF6ABWKRBFREQ --by 'Finance desk' --reason 'Not ordered'

Exit: 4 denied, 1 an error.")]
    Reject(Answer),
    /// Record what became of an allowed payment, and seal its capsule again
    #[command(after_help = "\
Example:
  capsule record pr-01K65CJJCW8VFRF6ABWKRBFREQ --state submitted --executor keeperhub --ref job-42
  capsule record pr-01K65CJJCW8VFRF6ABWKRBFREQ --tx \"$TX_HASH\" --rpc \"$RPC_URL\"")]
    Record(Record),
    /// Write a stored capsule again
    #[command(after_help = "Example:\n  capsule export pr-01K65CJJCW8VFRF6ABWKRBFREQ --out capsule.json")]
    Export {
        /// The payment's id
        id: String,
        #[command(flatten)]
        out: Out,
    },
    /// Read, check and back up the ledger
    #[command(subcommand, after_help = "Example:\n  capsule log list --pending")]
    Log(Log),
    /// Add capsules to a built site, with a summary page and a badge each
    #[command(after_help = "Example:\n  capsule publish capsules/ --into dist --name Acme")]
    Publish(Publish),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(capsule completions bash)")]
    Completions { shell: clap_complete::Shell },
}

#[derive(Group)]
pub struct Keys {
    /// A signer's public key: hex, base64, PEM, JWK, did:key or an Ethereum address
    #[arg(long = "key", alias = "receipt-pubkey", value_name = "KEY", allow_hyphen_values = true)]
    pub keys: Vec<String>,
    /// A file of public keys, in any of those forms or as a JWKS
    #[arg(long = "key-file", value_name = "FILE")]
    pub key_files: Vec<PathBuf>,
}

#[derive(Group)]
pub struct Checking {
    /// Files, folders, ZIPs, JSON arrays or JSON Lines; - is standard input
    #[arg(value_name = "FILE|FOLDER")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub expected: Keys,
    /// A file that a proof refers to: a policy, an audit bundle, or a document of an ACL job
    #[arg(long, aliases = ["policy", "audit-bundle"], value_name = "FILE")]
    pub with: Vec<PathBuf>,
    /// An ACL bundle's root, as you read it from the chain
    #[arg(long, value_name = "HASH")]
    pub root: Option<Root>,
    /// Exit 0 for an intact proof, whoever signed it
    #[arg(long, conflicts_with_all = ["keys", "key_files"])]
    pub any_signer: bool,
}

#[derive(Group)]
pub struct Verify {
    #[command(flatten)]
    pub checking: Checking,
    /// Exit 4 unless each file is a capsule that allows
    #[arg(long)]
    pub require_allow: bool,
    /// Print one line of JSON a proof
    #[arg(long)]
    pub json: bool,
    /// The reference's spelling of FILE
    #[arg(long, hide = true)]
    pub path: Vec<PathBuf>,
    /// The reference's flag for what we always do
    #[arg(long, hide = true)]
    pub strict: bool,
}

#[derive(Group)]
pub struct Audit {
    #[command(flatten)]
    pub checking: Checking,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    /// Print CSV, a row a proof
    #[arg(long, conflicts_with = "json")]
    pub csv: bool,
}

#[derive(Subcommand)]
pub enum Trust {
    /// Keep keys under a name
    #[command(after_help = "Example:\n  capsule trust add Acme --key-file acme.pub")]
    Add {
        /// What reports will call this signer
        name: String,
        /// The signer's public keys
        #[arg(value_name = "KEY")]
        listed: Vec<String>,
        #[command(flatten)]
        keys: Keys,
    },
    /// Show the known signers
    #[command(after_help = "Example:\n  capsule trust list --json > signers.json")]
    List {
        /// Print the list as a signers.json, which the page imports
        #[arg(long)]
        json: bool,
    },
    /// Forget a signer, or one key
    #[command(after_help = "Example:\n  capsule trust remove Acme")]
    Remove {
        #[arg(value_name = "NAME|KEY")]
        name: String,
    },
    /// Add the signers of a signers.json
    #[command(after_help = "Example:\n  capsule trust import signers.json")]
    Import { file: PathBuf },
    /// Keep the key in an ENS name's sbo3l:pubkey record, under that name
    #[command(after_help = "Example:\n  capsule trust ens agent.example.eth --rpc \"$RPC_URL\"")]
    Ens {
        /// The ENS name
        name: String,
        /// An Ethereum node's URL. It is never stored or printed
        #[arg(long, value_name = "URL")]
        rpc: String,
        /// The ENS registry's address
        #[arg(long, value_name = "ADDRESS", default_value_t = alloy_ens::ENS_ADDRESS)]
        registry: alloy_primitives::Address,
    },
}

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
    pub request: PathBuf,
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
pub struct Record {
    /// The payment's id
    pub id: String,
    /// How far it has come. Only a node can make it confirmed
    #[arg(long, value_parser = execution_state(), required_unless_present = "tx")]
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
    #[arg(long, value_name = "URL", requires = "tx")]
    pub rpc: Option<String>,
    /// The id of a chain whose name is not a common one
    #[arg(long, value_name = "ID", requires = "tx")]
    pub chain_id: Option<u64>,
    /// How deep the transaction's block must be [default: 12, or 1 on a local chain]
    #[arg(long, value_name = "N", requires = "rpc", value_parser = clap::value_parser!(u64).range(1..))]
    pub confirmations: Option<u64>,
    #[command(flatten)]
    pub out: Out,
}

#[derive(Subcommand)]
pub enum Log {
    /// Show the payments, and the budgets left
    #[command(after_help = "Example:\n  capsule log list --pending")]
    List {
        /// Only those that wait for a person
        #[arg(long)]
        pending: bool,
        /// Only the latest N
        #[arg(long, value_name = "N")]
        last: Option<u32>,
        /// The policy whose budgets to show [default: the one in CAPSULE_HOME]
        #[arg(long, value_name = "FILE")]
        policy: Option<PathBuf>,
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
        head: Option<alloy_primitives::B256>,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Copy the ledger to a new file, safely even while it is in use
    #[command(after_help = "Example:\n  capsule log backup ledger-2026-11-03.sqlite")]
    Backup { file: PathBuf },
}

#[derive(Group)]
pub struct Publish {
    /// Capsules, or folders of them
    #[arg(value_name = "FILE|FOLDER")]
    pub paths: Vec<PathBuf>,
    /// The built site
    #[arg(long, value_name = "DIR")]
    pub into: PathBuf,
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
