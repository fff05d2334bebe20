//! From evidence to a verdict, its sentences, and the one outline that every view draws.

mod expect;
pub(crate) mod explain;
pub(crate) mod gathering;
pub(crate) mod outline;
mod payment;
mod sentences;
mod steps;
mod summary;
mod unsigned;
pub(crate) mod verifier;

pub use expect::{Compared, Expectation, ExpectationError};
pub use payment::Payment;
use serde::Serialize;
pub use steps::Step;
pub use verifier::Verifier;

use self::verifier::{Checked, Derived};
use crate::{
    check::{Check, Fact, Verdict},
    crypto::Sha256,
    formats::evidence::{Evidence, Particulars},
    read_only::ReadOnly,
    source::Unreadable,
    text::{clip, to_json_line},
    trust::Signer,
};

/// The result of verifying one proof. It has the members of the JSON report: `file`, `format`, `verdict`, `reason`,
/// `code`, `summary`, `checks`, `signers`, `unsigned`, `notes`, `expected`, `as_expected`, `sha256` and `verifier`.
///
/// Only the verifier can make or alter one:
///
/// ```compile_fail
/// use capsule_verifier::{Source, Verdict, Verifier};
///
/// let mut report = Verifier::default().verify(&Source::from_text("empty", ""));
/// report.verdict = Verdict::Verified;
/// ```
pub type Report = ReadOnly<ReportFields>;

/// What `capsule verify --json` prints. Its strings quote the file, so escape them before you show them.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "Report"))]
#[non_exhaustive]
pub struct ReportFields {
    /// The name that the proof was given under.
    pub file: String,
    /// The proof's format, if it has one.
    pub format: Option<&'static str>,
    /// The verdict.
    pub verdict: Verdict,
    /// Why, and what to do next.
    pub reason: String,
    /// Of a failed or unreadable file: a stable code for the reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub code: Option<&'static str>,
    /// What the proof says. It is a mere claim unless the verdict is `verified` or `intact`.
    pub summary: Option<Summary>,
    /// Each check's result.
    pub checks: Vec<Check>,
    /// The keys that the proof names.
    pub signers: Vec<Signer>,
    /// JSON pointers. Every value that could be edited without changing the verdict is at or under one.
    pub unsigned: Vec<String>,
    /// What the proof does not show.
    pub notes: Vec<String>,
    /// Each thing that the user expects of the payment, beside what is signed.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub expected: Option<Vec<Compared>>,
    /// Whether all of those are met. The verdict does not depend on it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub as_expected: Option<bool>,
    /// The SHA-256 of the file's bytes, unless it could not be read whole.
    pub sha256: Option<String>,
    /// The verifier's version.
    pub verifier: &'static str,
}

/// What a proof says.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Summary {
    /// Who did what and when, and who signed.
    pub sentence: String,
    /// The same and more, to show as a table.
    pub facts: Vec<Fact>,
    /// Of a capsule or audit bundle: the same for programs.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub payment: Option<Payment>,
    /// Of a chain of mandates: who allowed whom to do what.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub steps: Option<Vec<Fact>>,
    /// And each limit, with the values that met or broke it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub constraints: Option<Vec<Check>>,
}

impl Derived for Report {
    fn from_checked(checked: &Checked<'_>) -> Self {
        let mut fields = ReportFields::brief(checked);
        let evidence = checked.evidence.as_ref().ok();
        if let Some(decision) = evidence.and_then(|it| it.decision()) {
            fields.unsigned = unsigned::of(decision);
            fields.notes = summary::notes(decision, fields.payment());
        } else if let Some(claim) = evidence.and_then(|it| it.claim()) {
            fields.unsigned.clone_from(&claim.unsigned);
            fields.notes.clone_from(&claim.notes);
        }
        if !checked.expectations.is_empty() {
            let of_payment = fields.payment().map(Payment::particulars);
            let stated =
                of_payment.as_ref().or(evidence.and_then(|it| it.claim()).map(|claim| &claim.particulars));
            let nothing = Particulars::default();
            let signed = stated.filter(|_| fields.is_authentic()).unwrap_or(&nothing);
            let compared: Vec<Compared> =
                checked.expectations.iter().map(|it| it.compare(signed, checked.expectations)).collect();
            fields.as_expected = Some(compared.iter().all(|it| it.is_met));
            fields.expected = Some(compared);
        }
        Self(fields)
    }
}

impl ReportFields {
    /// All but the unsigned list and the notes. An audit shows neither, and the reference's logs would make the
    /// first quadratic.
    pub(crate) fn brief(checked: &Checked<'_>) -> Self {
        let mut fields = Self {
            file: checked.name.into(),
            format: None,
            verdict: Verdict::Unreadable,
            reason: String::new(),
            code: None,
            summary: None,
            checks: vec![],
            signers: vec![],
            unsigned: vec![],
            notes: vec![],
            expected: None,
            as_expected: None,
            sha256: checked.bytes.map(|bytes| Sha256::of(bytes).hex()),
            verifier: crate::VERSION,
        };
        match &checked.evidence {
            Ok(evidence) => fields.describe(evidence),
            Err(why) => {
                fields.reason = clip(&why.to_string(), 600);
                fields.code = Some(why.code());
            }
        }
        fields
    }

    fn describe(&mut self, evidence: &Evidence<'_>) {
        self.format = Some(evidence.format);
        self.verdict = Verdict::of(&evidence.checks);
        self.reason = sentences::reason(self.verdict, evidence);
        self.code = evidence.checks.iter().find_map(Check::fault).map(|fault| fault.code);
        self.checks.clone_from(&evidence.checks);
        self.signers.clone_from(&evidence.signers);
        let sentence = |clause: &str| sentences::claim(self.verdict, clause, &evidence.signers);
        if let Some(decision) = evidence.decision() {
            let payment = Payment::of(decision);
            let sentence = sentence(&summary::clause(decision, &payment));
            self.summary = Some(Summary {
                sentence,
                facts: summary::facts(decision, &payment),
                payment: Some(payment),
                steps: None,
                constraints: None,
            });
        } else if let Some(claim) = evidence.claim() {
            self.summary = Some(Summary {
                sentence: sentence(&claim.clause),
                facts: claim.facts.clone(),
                payment: None,
                steps: Some(claim.steps.clone()).filter(|steps| !steps.is_empty()),
                constraints: Some(claim.constraints.clone()).filter(|checks| !checks.is_empty()),
            });
        }
    }

    /// What is not as the user expects, a sentence each.
    pub fn mismatches(&self) -> impl Iterator<Item = String> {
        self.expected.iter().flatten().filter_map(Compared::mismatch)
    }

    /// The payment that a capsule or audit bundle is about.
    pub fn payment(&self) -> Option<&Payment> {
        self.summary.as_ref()?.payment.as_ref()
    }

    /// Whether it is as it was signed, whatever its replay says and whoever signed.
    #[doc(hidden)]
    pub fn is_authentic(&self) -> bool {
        let mut of_format = self.checks.iter().filter(|check| check.concern == crate::check::Concern::Format);
        !self.checks.is_empty() && of_format.all(Check::is_passed)
    }

    /// One line of JSON that is safe to print on a terminal.
    pub fn to_json(&self) -> String {
        to_json_line(self)
    }
}

/// The report on a file of this name that could not even be handed to the verifier.
impl From<(&str, Unreadable)> for Report {
    fn from((name, why): (&str, Unreadable)) -> Self {
        Verifier::default().refuse(name, why)
    }
}
