//! What a format finds in a proof. Verdict, sentences, explanation and audit entry are all derived from it.

use super::sbo3l::SignedDecision;
use crate::{
    check::{Check, CheckName, Fact, Fault, SIGNER, STRUCTURAL},
    trust::Signer,
};

pub(crate) struct Evidence<'t> {
    pub format: &'static str,
    pub checks: Vec<Check>,
    pub signers: Vec<Signer>,
    pub subject: Subject<'t>,
}

/// What a proof is about.
pub(crate) enum Subject<'t> {
    /// Its structure is wrong, so it says nothing.
    Unknown,
    Decision(Box<SignedDecision<'t>>),
    Claim(Claim),
}

/// What a proof of another format than the capsule says.
#[derive(Default)]
pub(crate) struct Claim {
    /// A clause that starts in lower case and has no full stop.
    pub clause: String,
    pub facts: Vec<Fact>,
    /// The pointers of the values that no signature covers.
    pub unsigned: Vec<String>,
    /// What it does not show.
    pub notes: Vec<String>,
    /// Whether a root from a chain, and no key, is what confirms it.
    pub rests_on_root: bool,
}

/// A well-formed proof of another format, with its checks but for the one of its structure.
pub(super) struct CheckedClaim {
    pub checks: Vec<Check>,
    pub signers: Vec<Signer>,
    pub claim: Claim,
}

impl Evidence<'_> {
    pub(super) fn malformed(format: &'static str, fault: Fault, later_checks: &[CheckName]) -> Self {
        let skipped =
            later_checks.iter().map(|name| name.skipped("Not checked, because the structure is wrong."));
        let checks = [STRUCTURAL.failed(fault)].into_iter().chain(skipped).collect();
        Self { format, checks, signers: vec![], subject: Subject::Unknown }
    }

    /// The error is the fault in the structure that stopped the checks.
    pub(super) fn of_claim(format: &'static str, checked: Result<CheckedClaim, Fault>) -> Self {
        match checked {
            Ok(CheckedClaim { mut checks, signers, claim }) => {
                checks.insert(0, STRUCTURAL.passed("Every value has its proper form."));
                Self { format, checks, signers, subject: Subject::Claim(claim) }
            }
            Err(fault) => Self::malformed(format, fault, &[SIGNER]),
        }
    }

    pub fn decision(&self) -> Option<&SignedDecision<'_>> {
        if let Subject::Decision(decision) = &self.subject { Some(decision) } else { None }
    }

    pub fn claim(&self) -> Option<&Claim> {
        if let Subject::Claim(claim) = &self.subject { Some(claim) } else { None }
    }
}
