//! A report's order, headings and tone. The terminal, the page and the published summary all draw this.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Payment, Report, Step, summary::denial};
use crate::{
    check::{Check, Concern, Status, Verdict},
    formats::{
        evidence::{Evidence, Standing},
        sbo3l::{
            SignedDecision,
            execution::{ExecutionState, Share},
        },
    },
    policy::{Decision, asset::MoneyKind},
    text::{capitalised, clip, count},
    time::Time,
};

const MOST_KEYS: usize = 8;
const MOST_UNSIGNED: usize = 200;

/// How a thing should look.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Tone {
    /// As ordinary text.
    #[default]
    Plain,
    /// Green.
    Good,
    /// Amber.
    Caution,
    /// Red.
    Bad,
}

/// One proof's result, ready to draw. Its text quotes the file, so a view must keep it text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outline {
    /// The verdict.
    pub verdict: Verdict,
    /// The file's name.
    pub file: String,
    /// What stands beside the verdict: "Payment allowed", and then what became of it.
    pub labels: Vec<(Tone, String)>,
    /// The sentences under those, the weightiest first.
    pub lines: Vec<String>,
    /// Whether a root from a chain, and no key, is what would confirm it.
    pub rests_on_root: bool,
    /// Whether the payment is as the user expects, if they expect anything.
    pub as_expected: Option<bool>,
    /// The rest, in order. None is empty.
    pub sections: Vec<Section>,
}

/// What a section holds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each is named for its rows")]
pub enum SectionKind {
    Edits,
    Checks,
    FurtherChecks,
    Constraints,
    Facts,
    Steps,
    Unsigned,
    Notes,
}

/// Rows under a heading.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it")]
pub struct Section {
    pub kind: SectionKind,
    pub heading: String,
    /// How far to rely on the rows. It may be empty.
    pub lead: String,
    pub rows: Vec<OutlineRow>,
}

/// One check, fact, step or note. What does not apply is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it")]
pub struct OutlineRow {
    pub label: String,
    pub text: String,
    /// A word or two, such as "passed" or "not signed".
    pub status: String,
    pub tone: Tone,
    pub time: Option<Time>,
    pub link: Option<String>,
    /// What is wrong, and where.
    pub fault: Vec<(String, String)>,
    /// What was computed and compared, for those who ask.
    pub compared: Vec<(String, String)>,
}

fn row(label: &str, text: &str) -> OutlineRow {
    OutlineRow { label: label.into(), text: text.into(), ..OutlineRow::default() }
}

fn section(
    kind: SectionKind,
    heading: &str,
    lead: &str,
    rows: impl IntoIterator<Item = OutlineRow>,
) -> Section {
    Section { kind, heading: heading.into(), lead: lead.into(), rows: rows.into_iter().collect() }
}

impl Outline {
    pub(super) fn new(report: &Report, evidence: Option<&Evidence<'_>>) -> Self {
        let decision = evidence.and_then(Evidence::decision);
        let claim = evidence.and_then(Evidence::claim);
        let rests_on_root = claim.is_some_and(|claim| claim.rests_on_root);
        let checks = |of_format| {
            report.checks.iter().filter(move |it| (it.concern == Concern::Format) == of_format).map(check_row)
        };
        let steps = report
            .payment()
            .into_iter()
            .flat_map(|payment| &payment.steps)
            .filter(|_| report.verdict.is_sound());
        let delegations = claim.iter().filter(|_| report.verdict.is_sound()).flat_map(|claim| &claim.steps);
        let steps = steps.map(OutlineRow::from).chain(delegations.map(|step| row(step.label, &step.value)));
        let constraints = claim.iter().flat_map(|claim| &claim.constraints).map(check_row);
        let mut sections = vec![
            edits(decision),
            section(SectionKind::Checks, "Checks", "", checks(true)),
            section(SectionKind::FurtherChecks, "Further checks", "", checks(false)),
            section(SectionKind::Constraints, "Limits of the mandate", "", constraints),
            facts(report, rests_on_root),
            section(SectionKind::Steps, "Steps", "", steps),
            unsigned(report, evidence),
            section(SectionKind::Notes, "Notes", "", report.notes.iter().map(|note| row("", note))),
        ];
        sections.retain(|section| !section.rows.is_empty());
        let as_expected = report.as_expected.filter(|_| report.verdict > Verdict::Unreadable);
        let mut labels = report.payment().map_or_default(|payment| labels(report.verdict, payment));
        labels.extend(claim.and_then(|claim| claim.standing).filter(|_| report.verdict.is_sound()).map(
            |it| match it {
                Standing::Plain(words) => (Tone::Plain, words.into()),
                Standing::Bad(words) => (Tone::Bad, words.into()),
            },
        ));
        match as_expected {
            Some(true) => labels.push((Tone::Plain, "As you expected".into())),
            Some(false) => labels.insert(0, (Tone::Bad, "Not the payment that you expected".into())),
            None => {}
        }
        let mismatches = report.mismatches().filter(|_| as_expected.is_some());
        Self {
            as_expected,
            verdict: report.verdict,
            file: report.file.clone(),
            labels,
            lines: mismatches.chain(lines(report, decision)).collect(),
            rests_on_root,
            sections,
        }
    }

    /// The section of this kind, unless it is empty.
    pub fn section(&self, kind: SectionKind) -> Option<&Section> {
        self.sections.iter().find(|section| section.kind == kind)
    }
}

fn labels(verdict: Verdict, payment: &Payment) -> Vec<(Tone, String)> {
    let decided = payment.decision.past_tense();
    if !verdict.is_sound() {
        return vec![(Tone::Plain, format!("Claims: {decided}"))];
    }
    let tone = if payment.decision == Decision::Deny { Tone::Bad } else { Tone::Plain };
    let is_real = payment.paid.is_some_and(|paid| paid.money == MoneyKind::Real);
    let outcome = match (
        payment.execution.as_ref().map(|execution| execution.state),
        payment.paid.map(|paid| paid.share),
    ) {
        (_, Some(Share::Full)) if is_real => Some((Tone::Good, "Paid")),
        (_, Some(Share::Full)) if payment.paid.is_some_and(|it| it.money == MoneyKind::TestNetwork) => {
            Some((Tone::Caution, "Paid in test money"))
        }
        (_, Some(Share::Full)) => Some((Tone::Caution, "Paid at the issuer's price")),
        (_, Some(Share::Part)) => Some((Tone::Caution, "Paid in part")),
        (_, Some(Share::Excess)) => Some((Tone::Bad, "Overpaid")),
        (Some(ExecutionState::Confirmed), None) => Some((Tone::Caution, "Paid in an unknown token")),
        (Some(ExecutionState::Failed), _) => Some((Tone::Bad, "Payment failed")),
        (Some(ExecutionState::Submitted), _) => Some((Tone::Caution, "Not yet confirmed")),
        _ => None,
    };
    [(tone, format!("Payment {decided}"))]
        .into_iter()
        .chain(outcome.map(|(tone, words)| (tone, words.into())))
        .collect()
}

fn lines(report: &Report, decision: Option<&SignedDecision<'_>>) -> Vec<String> {
    let sentence = report.summary.as_ref().map(|summary| summary.sentence.clone());
    let reason = Some(report.reason.clone());
    let fate = decision.zip(report.payment()).and_then(|(decision, payment)| match payment.decision {
        Decision::Deny => Some(format!("It was denied because {}.", denial(decision, payment))),
        _ => payment.outcome().map(|outcome| format!("The issuer records it as: {outcome}.")),
    });
    let unlocated =
        decision.filter(|it| it.edits.is_empty() && report.checks.iter().any(Check::is_failed_as_a_block));
    let unlocated = unlocated
        .map(|_| "One hash covers that whole block, so it cannot tell which value was changed.".into());
    // What is wrong goes before what the file claims.
    let lines =
        if report.verdict.is_sound() { [sentence, fate, reason] } else { [reason, unlocated, sentence] };
    lines.into_iter().flatten().collect()
}

fn edits(decision: Option<&SignedDecision<'_>>) -> Section {
    let rows = decision.into_iter().flat_map(|decision| &decision.edits).map(|edit| OutlineRow {
        tone: Tone::Bad,
        fault: vec![
            ("signed".into(), clip(&edit.signed, 200)),
            ("in this file".into(), clip(&edit.found, 200)),
        ],
        ..row(&edit.label, "")
    });
    section(SectionKind::Edits, "What was changed", "", rows)
}

fn check_row(check: &Check) -> OutlineRow {
    let (tone, status) = match check.status {
        Status::Passed => (Tone::Good, "passed"),
        Status::Failed => (Tone::Bad, "failed"),
        Status::Skipped => (Tone::Caution, "skipped"),
    };
    let fault = check.fault().into_iter().flat_map(|it| {
        [("code", it.code), ("at", &it.path), ("expected", &it.expected), ("found", &it.found)]
    });
    let fault: Vec<(String, String)> = fault
        .filter(|(_, value)| !value.is_empty())
        .map(|(label, value)| (label.into(), value.into()))
        .collect();
    let compared = check.compared.iter().filter(|fact| fault.iter().all(|(_, value)| *value != fact.value));
    let compared = compared.map(|fact| (fact.label.into(), fact.value.clone())).collect();
    OutlineRow { status: status.into(), tone, fault, compared, ..row(check.title, &check.detail) }
}

fn facts(report: &Report, rests_on_root: bool) -> Section {
    let (heading, lead) = match report.verdict {
        Verdict::Verified => ("Signed facts", ""),
        Verdict::Intact if rests_on_root => {
            ("What it claims", "Only the root on the chain can confirm these.")
        }
        Verdict::Intact => ("Signed facts", "They are signed by a key that is not confirmed."),
        _ => ("What it claims", "None of this is proved."),
    };
    let facts =
        report.summary.iter().flat_map(|summary| &summary.facts).map(|fact| row(fact.label, &fact.value));
    let keys = report.signers.iter().take(MOST_KEYS).map(|signer| {
        let label = if report.signers.len() == 1 {
            "Key".into()
        } else {
            format!("{} key", capitalised(signer.role))
        };
        row(&label, &signer.key.to_string())
    });
    section(SectionKind::Facts, heading, lead, facts.chain(keys))
}

impl From<&Step> for OutlineRow {
    fn from(step: &Step) -> Self {
        let (tone, status) = if step.signed { (Tone::Plain, "") } else { (Tone::Caution, "not signed") };
        OutlineRow {
            status: status.into(),
            tone,
            time: step.time,
            link: step.link.clone(),
            ..row(step.title, &step.detail)
        }
    }
}

/// Pointers that differ only in an index are folded into one with `*`.
fn unsigned(report: &Report, evidence: Option<&Evidence<'_>>) -> Section {
    let mut patterns: BTreeMap<String, (&str, usize)> = BTreeMap::new();
    for pointer in report.unsigned.iter().filter(|_| report.verdict != Verdict::Failed) {
        let tokens = pointer.split('/').map(|token| if token.parse::<usize>().is_ok() { "*" } else { token });
        patterns.entry(tokens.collect::<Vec<_>>().join("/")).or_insert((pointer, 0)).1 += 1;
    }
    let capsule = evidence.and_then(Evidence::decision).and_then(|decision| decision.capsule.as_ref());
    let rows = patterns.iter().take(MOST_UNSIGNED).filter_map(|(pattern, &(first, number))| {
        let value = capsule.filter(|_| !first.is_empty()).map(|capsule| capsule.json.at(first));
        let text = match value {
            _ if number > 1 => count(number, "value"),
            Some(value) if value.is_null() => return None,
            Some(value) if value.count_values() < 100 => clip(&value.canonical(), 160),
            _ => String::new(),
        };
        let label = if first.is_empty() {
            "the whole file"
        } else if number == 1 {
            first
        } else {
            pattern
        };
        Some(row(&clip(label, 200), &text))
    });
    let more = (patterns.len() > MOST_UNSIGNED).then(|| row("and more", "The JSON report lists them all."));
    let lead = "No signature covers these, so anyone could have written them. Do not rely on them.";
    section(SectionKind::Unsigned, "Not signed", lead, rows.chain(more))
}
