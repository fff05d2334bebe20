//! The arguments of the gate and its tokens.

use std::{net::SocketAddr, num::NonZeroU32, path::PathBuf};

use clap::{Args as Group, Subcommand};

#[derive(Group)]
pub struct Serve {
    /// The IP address and port to listen on. Port 0 picks a free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8402")]
    pub listen: SocketAddr,
    /// A program to run, with no shell, for each payment that waits for a person. It reads the payment as JSON
    #[arg(long, value_name = "PROGRAM")]
    pub on_pending: Option<PathBuf>,
    /// How many requests one agent may make a second. It may save up five seconds' worth
    #[arg(long, value_name = "N", default_value = "100")]
    pub rate: NonZeroU32,
}

#[derive(Subcommand)]
pub enum Token {
    /// Print a new token for an agent. It is shown only this once
    #[command(after_help = "Example:\n  export GATE_TOKEN=$(capsule token add research-agent)")]
    Add {
        /// The agent's id in the policy
        agent: String,
    },
    /// Show each token's id and agent
    #[command(after_help = "Example:\n  capsule token list")]
    List {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Withdraw one token, or all of an agent's
    #[command(after_help = "Example:\n  capsule token remove research-agent")]
    Remove {
        #[arg(value_name = "AGENT|ID")]
        name: String,
    },
}
