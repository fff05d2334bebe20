//! Hands each payment that waits for a person to the operator's program, one at a time.

use std::{
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use tokio::{io::AsyncWriteExt, process::Command, sync::mpsc, time};

use crate::{briefing::Briefing, terminal};

const LONGEST_RUN: Duration = Duration::from_secs(30);
const MOST_WAITING: usize = 1000;

pub struct Notifier(mpsc::Sender<Briefing>);

impl Notifier {
    pub fn start(program: PathBuf) -> Self {
        let (sender, mut receiver) = mpsc::channel(MOST_WAITING);
        tokio::spawn(async move {
            while let Some(payment) = receiver.recv().await {
                let ran = time::timeout(LONGEST_RUN, run(&program, &payment)).await;
                if let Err(error) = ran.context("it took too long").and_then(|result| result) {
                    warn(&format!("{}: {error:#}", program.display()));
                }
            }
        });
        Self(sender)
    }

    pub fn tell(&self, payment: Briefing) {
        if self.0.try_send(payment).is_err() {
            warn("too many payments are waiting for the program");
        }
    }
}

fn warn(why: &str) {
    terminal::complain("not notified", &format!("{why}. See `capsule log list --pending`"));
}

async fn run(program: &Path, payment: &Briefing) -> Result<()> {
    let mut child = Command::new(program).stdin(Stdio::piped()).kill_on_drop(true).spawn()?;
    let line = serde_json::to_string(payment)? + "\n";
    if let Some(mut input) = child.stdin.take() {
        // A program may end without reading, and its status then tells how it went.
        let _ = input.write_all(line.as_bytes()).await;
    }
    let status = child.wait().await?;
    ensure!(status.success(), "it ended with {status}");
    Ok(())
}
