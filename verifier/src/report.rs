//! What every format's checks come to: one report.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{
    Key, Payment, Root, Source, Unreadable, Verdict,
    check::{Check, Fact},
    crypto::Sha256,
    text::{abbreviate, clip, visible},
};

/// The result of verifying one proof. Only the verifier can make one.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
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
    pub code: Option<&'static str>,
    /// What the proof says. It is a mere claim unless the verdict is sound.
    pub summary: Option<Summary>,
    /// Each check's result.
    pub checks: Vec<Check>,
    /// The keys that the proof names.
    pub signers: Vec<Signer>,
    /// JSON pointers. Every value that could be edited without changing the verdict is at or under one.
    pub unsigned: Vec<String>,
    /// What the proof does not show.
    pub notes: Vec<String>,
    /// The SHA-256 of the file's bytes, unless it could not be read whole.
    pub sha256: Option<String>,
    /// The verifier's version.
    pub verifier: &'static str,
}

/// What a proof says.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// Who did what and when, and who signed.
    pub sentence: String,
    /// The same and more, to show as a table.
    pub facts: Vec<Fact>,
    /// Of a capsule or audit bundle: the same for programs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payment: Option<Payment>,
}

/// A key that a proof names.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Signer {
    /// What it signs.
    pub role: &'static str,
    /// The key.
    pub key: Key,
    /// Whose it is, if the user's trust says so.
    pub confirmed_as: Option<String>,
}

/// What a format's module hands back.
#[derive(Default)]
pub(crate) struct Findings {
    pub format: &'static str,
    pub checks: Vec<Check>,
    /// What the proof says, as a clause that starts in lower case and has no full stop.
    pub claim: Option<String>,
    pub facts: Vec<Fact>,
    pub payment: Option<Payment>,
    pub signers: Vec<Signer>,
    pub unsigned: Vec<String>,
    pub notes: Vec<String>,
    /// Only where it is wanted.
    pub explanation: crate::Explanation,
    /// Only where it is wanted.
    pub entry: Option<crate::audit::Entry>,
}

impl Report {
    /// The report on a file that could not even be handed to the verifier.
    pub fn unreadable(file: &str, why: &Unreadable) -> Self {
        Self {
            file: file.into(),
            format: None,
            verdict: Verdict::Unreadable,
            reason: clip(&why.to_string(), 600),
            code: Some(why.code()),
            summary: None,
            checks: vec![],
            signers: vec![],
            unsigned: vec![],
            notes: vec![],
            sha256: None,
            verifier: crate::VERSION,
        }
    }

    pub(crate) fn new(source: &Source<'_>, outcome: Result<Findings, Unreadable>) -> Self {
        let sha256 = Some(Sha256::of(source.bytes).hex());
        let Findings { format, checks, claim, facts, payment, signers, unsigned, notes, .. } = match outcome {
            Ok(findings) => findings,
            Err(why) => return Self { sha256, ..Self::unreadable(&source.name, &why) },
        };
        let verdict = Verdict::of(&checks);
        Self {
            file: source.name.to_string(),
            format: Some(format),
            verdict,
            reason: verdict.reason(&checks),
            code: checks.iter().find_map(|check| check.code),
            summary: claim.map(|claim| Summary {
                sentence: sentence(verdict, &claim, &signers),
                facts,
                payment,
            }),
            checks,
            signers,
            unsigned,
            notes,
            sha256,
            verifier: crate::VERSION,
        }
    }

    /// The payment that a capsule or audit bundle is about.
    pub fn payment(&self) -> Option<&Payment> {
        self.summary.as_ref()?.payment.as_ref()
    }

    /// "Payment allowed" or "Payment denied", to stand beside the verdict; a claim where it is not proved.
    pub fn decision_label(&self) -> Option<String> {
        let decided = self.payment()?.decision.past_tense();
        Some(if self.verdict.is_sound() {
            format!("Payment {decided}")
        } else {
            format!("Claims: {decided}")
        })
    }

    /// What to call the summary's facts, and how far to rely on them.
    pub fn facts_heading(&self) -> (&'static str, &'static str) {
        match self.verdict {
            Verdict::Verified => ("Signed facts", ""),
            Verdict::Intact if Root::confirms(self.format) => {
                ("What it claims", "Only the root can confirm these.")
            }
            Verdict::Intact => ("Signed facts", "By a key that is not confirmed."),
            _ => ("What it claims", "None of this is proved."),
        }
    }

    /// The unsigned pointers, with those that differ only in an index folded into one with `*`.
    /// Each comes with the first pointer that it stands for, and how many there are.
    pub fn unsigned_patterns(&self) -> Vec<(String, &str, usize)> {
        let mut patterns: BTreeMap<String, (&str, usize)> = BTreeMap::new();
        for pointer in &self.unsigned {
            let tokens =
                pointer.split('/').map(|token| if token.parse::<usize>().is_ok() { "*" } else { token });
            patterns.entry(tokens.collect::<Vec<_>>().join("/")).or_insert((pointer, 0)).1 += 1;
        }
        let named = |pattern: String, first: &str, number| match number {
            _ if first.is_empty() => "the whole file".into(),
            1 => clip(first, 200),
            _ => clip(&pattern, 200),
        };
        patterns
            .into_iter()
            .map(|(pattern, (first, number))| (named(pattern, first, number), first, number))
            .collect()
    }

    /// One line of JSON that is safe to print on a terminal.
    pub fn to_json(&self) -> String {
        to_json_line(self)
    }
}

pub(crate) fn to_json_line(value: &impl Serialize) -> String {
    visible(&serde_json::to_string(value).unwrap_or_default()).into_owned()
}

fn sentence(verdict: Verdict, claim: &str, signers: &[Signer]) -> String {
    let claim = clip(claim, 400);
    if !verdict.is_sound() {
        return format!("The file claims that {claim}.");
    }
    let mut letters = claim.chars();
    let capitalised: String =
        letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect();
    let signed = match signers.first() {
        Some(Signer { confirmed_as: Some(holder), .. }) if verdict == Verdict::Verified => {
            format!(", signed by {holder}")
        }
        Some(Signer { key, .. }) if verdict == Verdict::Intact => {
            let unconfirmed =
                signers.iter().find(|signer| signer.confirmed_as.is_none()).map_or(key, |s| &s.key);
            format!(", signed by the unconfirmed key {}", abbreviate(&unconfirmed.to_string()))
        }
        _ => String::new(),
    };
    format!("{capitalised}{signed}.")
}
