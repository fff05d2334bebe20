//! Audits many files in slices of time, so that the page stays alive.

use std::{collections::VecDeque, pin::Pin};

use capsule_verifier::{
    Report, Verifier,
    audit::{Audit, AuditReport, Examined},
    input::{Part, split},
};
use js_sys::Date;

use crate::{
    host::{Host, Incoming},
    kept::Kept,
    reading::{Loaded, Refused},
};

const SLICE_MILLIS: f64 = 20.0;
/// So many files, up to so many bytes, are read ahead of the one being verified.
const READ_AHEAD: usize = 48;
const READ_AHEAD_BYTES: f64 = 16e6;

pub struct Finished {
    pub report: AuditReport,
    /// By each row's `id`.
    pub kept: Vec<Kept>,
}

/// Hears how many proofs are done, and says whether to go on.
pub type Progress<'a> = &'a dyn Fn(usize) -> bool;

struct Run<'a> {
    host: Host,
    verifier: Verifier,
    progress: Progress<'a>,
    audit: Audit,
    kept: Vec<Kept>,
    slice_end: f64,
}

/// `None` when it was stopped.
pub async fn audit(
    host: Host,
    files: &[Incoming],
    verifier: Verifier,
    progress: Progress<'_>,
) -> Option<Finished> {
    let mut run = Run { host, verifier, progress, audit: Audit::default(), kept: vec![], slice_end: 0.0 };
    run.take_all(&mut files.iter().map(|file| Kept::File(file.name(), file.blob()))).await?;
    // This part is short, so a stop is heeded only after it.
    let report =
        std::mem::take(&mut run.audit).finish_with_pauses(async || _ = run.pause_if_due().await).await;
    run.pause().await?;
    Some(Finished { report, kept: run.kept })
}

type Files<'f> = &'f mut dyn Iterator<Item = Kept>;

impl Run<'_> {
    /// Boxed, because the files of a ZIP come through here too.
    fn take_all<'s>(&'s mut self, files: Files<'s>) -> Pin<Box<dyn Future<Output = Option<()>> + 's>> {
        Box::pin(async move {
            let (mut ahead, mut bytes_ahead) = (VecDeque::new(), 0.0);
            loop {
                while ahead.len() < READ_AHEAD
                    && bytes_ahead < READ_AHEAD_BYTES
                    && let Some(file) = files.next()
                {
                    bytes_ahead += file.size();
                    ahead.push_back((file.load(&self.host), file));
                    self.pause_if_due().await?;
                }
                let Some((reading, file)) = ahead.pop_front() else { return Some(()) };
                bytes_ahead -= file.size();
                match reading.await {
                    Ok(loaded) => self.take(&loaded, file).await?,
                    Err(refused) => self.refuse(refused).await?,
                }
            }
        })
    }

    async fn take(&mut self, file: &Loaded, whole: Kept) -> Option<()> {
        let mut packed = vec![];
        for part in split(&file.source()) {
            match part {
                Part::Proof(proof) => {
                    let kept = match proof.name() {
                        name if name == file.name => whole.clone(),
                        name => {
                            Kept::Entry(Loaded::from_text(name, proof.text()).with_origin(proof.origin()))
                        }
                    };
                    self.add(self.verifier.examine(&proof), kept).await?;
                }
                Part::Packed(entry) => packed.push(entry),
                Part::Broken(name, why) => self.refuse((name, why)).await?,
            }
        }
        let mut unpacked = packed.into_iter().map(|entry| match entry.unpack() {
            Ok(bytes) => Kept::Unpacked(entry.name, bytes[..].into(), entry.origin),
            Err(why) => Kept::Refused((entry.name, why)),
        });
        self.take_all(&mut unpacked).await
    }

    async fn refuse(&mut self, (name, why): Refused) -> Option<()> {
        self.add(Report::unreadable(&name, &why).into(), Kept::Refused((name, why))).await
    }

    async fn add(&mut self, examined: Examined, kept: Kept) -> Option<()> {
        self.audit.add(examined);
        self.kept.push(kept);
        self.pause_if_due().await
    }

    async fn pause_if_due(&mut self) -> Option<()> {
        if Date::now() < self.slice_end { Some(()) } else { self.pause().await }
    }

    async fn pause(&mut self) -> Option<()> {
        self.host.yield_now().await;
        self.slice_end = Date::now() + SLICE_MILLIS;
        (self.progress)(self.kept.len()).then_some(())
    }
}
