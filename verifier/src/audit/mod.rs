//! What only a set of capsules shows: a nonce used twice, a rewritten log, a cap passed over many payments.
//!
//! ```
//! use capsule_verifier::{Source, Verifier, audit::Audit};
//!
//! # let text = std::fs::read_to_string("../fixtures/samples/allowed.json").unwrap();
//! let (verifier, mut audit) = (Verifier::default(), Audit::default());
//! for name in ["capsule.json", "copy.json"] {
//!     audit.add(verifier.examine(&Source::from_text(name, &text).among_several(true)));
//! }
//! assert_eq!(audit.finish().findings[0].code, "set.duplicate");
//! ```

mod builder;
mod csv;
mod entry;
mod log;
mod payments;
mod report;

use std::{
    collections::BTreeMap,
    pin::pin,
    task::{Context, Poll, Waker},
};

pub(crate) use entry::Entry;
pub use report::{AuditReport, Counts, Finding, Point, Row, Series, Total, Weight};

use self::{entry::KeyPair, log::Log, payments::Decided};
use crate::{Report, Source, Verifier, formats::Wanted};

/// One proof, verified and reduced to what an audit needs. It can be made on any thread.
pub struct Examined {
    report: Report,
    entry: Option<Entry>,
}

impl Verifier {
    /// Verifies one proof of a set. An event's signature is verified once, however many capsules repeat it.
    pub fn examine(&self, proof: &Source<'_>) -> Examined {
        let mut outcome = self.check(proof, Wanted::AuditEntry(Entry::of));
        let entry = outcome.as_mut().ok().and_then(|findings| findings.entry.take());
        let report = Report::new(proof, outcome);
        Examined { entry: entry.filter(|_| report.verdict.is_sound()), report }
    }
}

impl From<Report> for Examined {
    /// A file that could not be read takes a row too.
    fn from(report: Report) -> Self {
        Self { report, entry: None }
    }
}

/// An audit in progress. Its result does not depend on the order in which proofs are added.
#[derive(Default)]
pub struct Audit {
    rows: Vec<Row>,
    /// Apart by their keys, so that a forgery cannot disturb a genuine issuer's findings.
    issuers: BTreeMap<KeyPair, (Log, Vec<Decided>)>,
}

impl Audit {
    /// Takes one more proof.
    pub fn add(&mut self, Examined { report, entry }: Examined) {
        let row = self.rows.len();
        self.rows.push(Row::new(row, report));
        if let Some(Entry { keys, events, decision }) = entry {
            let (log, decisions) = self.issuers.entry(keys).or_default();
            log.add(row, &events, decision.place);
            decisions.push(Decided { row, decision });
        }
    }

    /// Compares the capsules with each other, and adds them up.
    pub fn finish(self) -> AuditReport {
        let mut finishing = pin!(self.finish_with_pauses(async || {}));
        loop {
            if let Poll::Ready(report) = finishing.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                return report;
            }
        }
    }

    /// The same for a thread that has other work: it awaits `pause` between its steps.
    pub async fn finish_with_pauses(self, mut pause: impl AsyncFnMut()) -> AuditReport {
        let mut report = builder::Builder::new(self.rows);
        let mut transfers = payments::Transfers::default();
        for (keys, (log, decisions)) in self.issuers {
            pause().await;
            log.find_forks_and_gaps(&mut report);
            pause().await;
            payments::tally(keys, decisions, &mut transfers, &mut report, &mut pause).await;
        }
        pause().await;
        transfers.find_reuse(&mut report);
        report.finish()
    }
}
