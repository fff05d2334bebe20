//! The list of formats, and what a format's module must offer. Each is recognised by content.

pub(crate) mod acl;
mod agent_receipts;
mod eas;
mod peac;
mod receipts;
mod scopeblind;
mod signet;

use crate::{
    Explanation, Source, Supplied, Trust, Unreadable,
    audit::Entry,
    capsule::{Sbo3l, bundle::Bundle, structure::Capsule},
    crypto::ed25519::SeenSignatures,
    input::{Packed, archive, is_archive, sequence::Sequence},
    json::Json,
    limits,
    report::Findings,
    trust::SigningKey,
};

/// To add a format, write its module and list it here.
const FORMATS: [&dyn Format; 7] = [
    &Sbo3l,
    &acl::Acl,
    &peac::Peac,
    &signet::Signet,
    &scopeblind::ScopeBlind,
    &agent_receipts::AgentReceipts,
    &eas::Eas,
];

pub(crate) type Outcome = Result<Findings, Unreadable>;

/// Each method that gives an outcome gives `None` for input that is not of this format.
pub(crate) trait Format {
    /// A proof that is one JSON document.
    fn document(&self, _json: &Json<'_>, _context: &Context<'_>) -> Option<Outcome> {
        None
    }

    /// A proof that is text but not JSON.
    fn text(&self, _text: &str, _context: &Context<'_>) -> Option<Outcome> {
        None
    }

    /// How to check an array or JSON Lines that starts with this entry, if that is one proof.
    fn log_starting_with(&self, _first: &Json<'_>) -> Option<CheckLog> {
        None
    }

    /// How to check a ZIP with these files, if that is one proof.
    fn archive_of(&self, _files: &[Packed<'_>]) -> Option<CheckArchive> {
        None
    }

    /// What this is, if it is a file that this format's proofs refer to.
    fn supporting(&self, _json: &Json<'_>) -> Option<&'static str> {
        None
    }
}

pub(crate) type CheckLog = fn(&[Json<'_>], &Context<'_>) -> Outcome;
pub(crate) type CheckArchive = fn(&[Packed<'_>], &Context<'_>) -> Outcome;

/// What the caller wants beside the report, and how to make it: a program that never asks does not link that.
#[derive(Clone, Copy)]
pub(crate) enum Wanted {
    Report,
    Explanation(fn(&Findings, Option<&Capsule<'_>>, Option<&Bundle<'_>>, Option<f64>) -> Explanation),
    AuditEntry(fn(&Capsule<'_>, &[SigningKey]) -> Option<Entry>),
}

/// Everything that a proof is checked against.
pub(crate) struct Context<'a> {
    pub source: &'a Source<'a>,
    pub trust: &'a Trust,
    pub all_supplied: &'a [Supplied],
    pub seen: Option<&'a SeenSignatures>,
    pub wanted: Wanted,
}

impl<'a> Context<'a> {
    /// The supplied files of one kind. Among several proofs, only those that belong to this one.
    pub fn supplied(
        &self,
        is_of_kind: fn(&Json<'_>) -> bool,
        belongs: impl Fn(&Json<'_>) -> bool,
    ) -> Vec<&'a Supplied> {
        let applies = |file: &&Supplied| {
            is_of_kind(&file.json) && (!self.source.origin.among_several || belongs(&file.json))
        };
        self.all_supplied.iter().filter(applies).collect()
    }
}

pub(crate) fn check(context: &Context<'_>) -> Outcome {
    let source = context.source;
    if source.bytes.len() > limits::PROOF_BYTES {
        return Err(Unreadable::TooLarge(limits::PROOF_BYTES));
    }
    if is_archive(source.bytes) {
        let files = archive::entries(source.bytes)?;
        return archive_checker(&files).ok_or(Unreadable::Container)?(&files, context);
    }
    if let Some(sequence) = Sequence::of(source.text) {
        let check_log = log_checker(&sequence).ok_or(Unreadable::Container)?;
        return check_log(&read_log(sequence, source)?, context);
    }
    match source.parse() {
        Ok(json) => check_document(&json, context).unwrap_or_else(|| {
            Err(supporting(&json).map_or_else(|| Unreadable::of_unknown(&json), Unreadable::Supporting))
        }),
        Err(why) => {
            let as_text = FORMATS.iter().find_map(|format| format.text(source.text.trim(), context));
            as_text.unwrap_or_else(|| Err(source.rediagnose(why)))
        }
    }
}

pub(crate) fn check_capsule_only(context: &Context<'_>) -> Outcome {
    Sbo3l.document(&context.source.parse()?, context).unwrap_or(Err(Unreadable::OtherJson))
}

fn read_log<'a>(sequence: Sequence<'a>, source: &Source<'_>) -> Result<Vec<Json<'a>>, Unreadable> {
    let (mut entries, mut values) = (Vec::new(), 0);
    for entry in sequence {
        if entries.len() == limits::CONTAINER_ENTRIES {
            return Err(Unreadable::TooManyEntries(limits::CONTAINER_ENTRIES));
        }
        entries.push(Json::parse_counting(entry.text?, &mut values).map_err(|why| match why {
            Unreadable::CutShort { .. } => Unreadable::CutShort { line: entry.place },
            Unreadable::NotJson(_) => Unreadable::NotJson(format!("line {} is damaged", entry.place)),
            other => other,
        })?);
    }
    source.faithful_text().map(|_| entries)
}

fn archive_checker(files: &[Packed<'_>]) -> Option<CheckArchive> {
    FORMATS.iter().find_map(|format| format.archive_of(files))
}

fn log_checker(sequence: &Sequence<'_>) -> Option<CheckLog> {
    // With a damaged first line, the lines of a log would otherwise pass one by one.
    let first = sequence.clone().take(2).find_map(|entry| Json::parse(entry.text.ok()?).ok())?;
    let (format, check) =
        FORMATS.iter().find_map(|format| Some((format, format.log_starting_with(&first)?)))?;
    // With another proof among its entries, it is a list of proofs. An entry that is no proof stays, and fails the log.
    let is_other_proof = |text: &str| {
        let (source, trust) = (&Source::from_text("", text), &Trust::default());
        let context = Context { source, trust, all_supplied: &[], seen: None, wanted: Wanted::Report };
        source.parse().is_ok_and(|json| {
            format.log_starting_with(&json).is_none() && check_document(&json, &context).is_some()
        })
    };
    (!sequence.clone().take(limits::CONTAINER_ENTRIES).any(|entry| entry.text.is_ok_and(is_other_proof)))
        .then_some(check)
}

fn check_document(json: &Json<'_>, context: &Context<'_>) -> Option<Outcome> {
    FORMATS.iter().find_map(|format| format.document(json, context))
}

pub(crate) fn is_proof_archive(files: &[Packed<'_>]) -> bool {
    archive_checker(files).is_some()
}

pub(crate) fn is_log(sequence: &Sequence<'_>) -> bool {
    log_checker(sequence).is_some()
}

pub(crate) fn supporting(json: &Json<'_>) -> Option<&'static str> {
    FORMATS.iter().find_map(|format| format.supporting(json))
}
