//! The way in: what the user trusts and supplies, applied to one proof after another.

use crate::{
    Explanation, Report, Source, Supplied, Trust,
    crypto::ed25519::SeenSignatures,
    formats::{self, Context, Outcome, Wanted},
};

/// Verifies proofs. A report depends on nothing but the proof, the trust and the supplied files.
pub struct Verifier {
    /// A pointer, so that a program which never makes a full verifier does not link the other formats.
    check: fn(&Context<'_>) -> Outcome,
    trust: Trust,
    supplied: Vec<Supplied>,
    seen: SeenSignatures,
}

impl Default for Verifier {
    /// One that trusts nobody.
    fn default() -> Self {
        Self::new(Trust::default(), vec![])
    }
}

impl Verifier {
    /// A verifier that accepts what `trust` says, and has these files for proofs that refer to them.
    pub fn new(trust: Trust, supplied: Vec<Supplied>) -> Self {
        Self { check: formats::check, trust, supplied, seen: SeenSignatures::default() }
    }

    /// The same for capsules and audit bundles, in much less code. To it, all else is unreadable.
    pub fn capsules_only(trust: Trust, supplied: Vec<Supplied>) -> Self {
        Self { check: formats::check_capsule_only, trust, supplied, seen: SeenSignatures::default() }
    }

    /// The report on one proof. For a file that may hold several, see [`crate::input::split`].
    pub fn verify(&self, proof: &Source<'_>) -> Report {
        Report::new(proof, self.check(proof, Wanted::Report))
    }

    /// The report, and what a full view shows beside it.
    pub fn explain(&self, proof: &Source<'_>) -> (Report, Explanation) {
        let mut outcome = self.check(proof, Wanted::Explanation(crate::capsule::explain));
        let explanation =
            outcome.as_mut().map(|findings| std::mem::take(&mut findings.explanation)).unwrap_or_default();
        (Report::new(proof, outcome), explanation)
    }

    pub(crate) fn check(&self, proof: &Source<'_>, wanted: Wanted) -> Outcome {
        let seen = proof.origin.among_several.then_some(&self.seen);
        (self.check)(&Context {
            source: proof,
            trust: &self.trust,
            all_supplied: &self.supplied,
            seen,
            wanted,
        })
    }
}
