//! What a format finds in a proof. Verdict, sentences, explanation and audit entry are all derived from it.

use rust_decimal::Decimal;

use super::{sbo3l::SignedDecision, statement::SignedStatement};
use crate::{
    check::{Check, CheckName, Fact, Fault, SIGNER, STRUCTURAL},
    policy::chain::Chain,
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
    Statement(Box<SignedStatement<'t>>),
    Claim(Box<Claim>),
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
    pub particulars: Particulars,
    pub standing: Option<Standing>,
    /// Who allowed whom to do what, in order.
    pub steps: Vec<Fact>,
    /// Each limit, with the values that met or broke it.
    pub constraints: Vec<Check>,
}

/// What kind of thing a proof is, in a few words that stand beside its verdict.
#[derive(Clone, Copy)]
pub(crate) enum Standing {
    Plain(&'static str),
    Bad(&'static str),
}

/// What a proof signs of a payment, to compare with what the user expects. Nothing unsigned may go in.
#[derive(Default)]
pub(crate) struct Particulars {
    /// Each name that the payee goes by.
    pub payee: Vec<String>,
    /// With its currency's code.
    pub amount: Option<(Decimal, String)>,
    /// The amount is in test money, and no other check of the proof would say so.
    pub is_test_money: bool,
    pub task: Option<String>,
    pub agent: Option<String>,
    pub chain: Option<Chain>,
    /// Its contract, and its symbol.
    pub asset: Vec<String>,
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
                Self { format, checks, signers, subject: Subject::Claim(Box::new(claim)) }
            }
            Err(fault) => Self::malformed(format, fault, &[SIGNER]),
        }
    }

    pub fn decision(&self) -> Option<&SignedDecision<'_>> {
        if let Subject::Decision(decision) = &self.subject { Some(decision) } else { None }
    }

    pub fn claim(&self) -> Option<&Claim> {
        match &self.subject {
            Subject::Claim(claim) => Some(claim),
            Subject::Statement(signed) => Some(&signed.claim),
            Subject::Decision(_) | Subject::Unknown => None,
        }
    }

    pub fn statement(&self) -> Option<&SignedStatement<'_>> {
        if let Subject::Statement(statement) = &self.subject { Some(statement) } else { None }
    }
}
