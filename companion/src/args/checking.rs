//! The arguments of the commands that check proofs and keep signers.

use std::path::PathBuf;

use capsule_verifier::{Expectation, Root, Sha256};
use clap::{Args as Group, Subcommand};

#[derive(Group)]
pub struct Keys {
    /// A signer's public key: hex, base64, PEM, JWK, multibase, did:key or an Ethereum address
    #[arg(long = "key", alias = "receipt-pubkey", value_name = "KEY", allow_hyphen_values = true)]
    pub keys: Vec<String>,
    /// A file of public keys, in any of those forms or as a JWKS, a DID document or a signers.json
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
    /// A file that a proof refers to: a policy, an audit bundle, a statement, or a document of an ACL job
    #[arg(long, aliases = ["policy", "audit-bundle"], value_name = "FILE")]
    pub with: Vec<PathBuf>,
    /// An ACL bundle's root, as you read it from the chain. Give it once for each job
    #[arg(long = "root", value_name = "HASH")]
    pub roots: Vec<Root>,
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
    /// Exit 4 unless each file is a capsule that is paid in full, in USDC on a main network
    #[arg(long)]
    pub require_paid: bool,
    /// Exit 4 unless the proof signs this payee, amount, task, agent, chain or asset
    #[arg(long, value_name = "NAME=VALUE")]
    pub expect: Vec<Expectation>,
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
    /// Exit 3 unless a statement shows that nothing is left out
    #[arg(long)]
    pub require_complete: bool,
    /// A head that the issuer published elsewhere. Exit 3 unless the set holds it
    #[arg(long, value_name = "HASH")]
    pub head: Option<Sha256>,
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
    /// Stop trusting a key, or all of a signer's, for good
    #[command(after_help = "Example:\n  capsule trust revoke \"$LEAKED_KEY\"")]
    Revoke {
        #[arg(value_name = "KEY|NAME")]
        name: String,
    },
    /// Add the signers of a signers.json
    #[command(after_help = "Example:\n  capsule trust import signers.json")]
    Import { file: PathBuf },
    /// Trust the key in an ENS name's sbo3l:pubkey record
    #[command(after_help = "Example:\n  capsule trust ens agent.example.eth --rpc \"$RPC_URL\"")]
    Ens {
        /// The ENS name
        name: String,
        /// An Ethereum node's URL. It is never stored or printed
        #[arg(long, value_name = "URL")]
        rpc: String,
        /// The address of ENS's Universal Resolver, for a chain that has its own
        #[arg(long, value_name = "ADDRESS", default_value_t = alloy_ens::UNIVERSAL_RESOLVER_ADDRESS)]
        resolver: alloy_primitives::Address,
    },
}
