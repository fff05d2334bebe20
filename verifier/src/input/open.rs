//! Opens one file as far as recognising it takes, and finds its format.

use super::diagnose;
use crate::{
    formats::{Content, FORMATS, Format, Part},
    json::{Json, JsonError},
    limits,
    source::{
        Source, Unreadable,
        archive::{self, is_archive},
        sequence::Sequence,
    },
};

/// A proof that a format has recognised.
pub(crate) struct Opened<'a> {
    pub format: &'static dyn Format,
    pub content: Content<'a>,
    /// How many JSON values it holds.
    pub values: usize,
}

impl Opened<'_> {
    /// Whether it is also a file that another proof could name.
    pub fn may_complete_another(&self) -> bool {
        let Some((kind, json)) =
            self.content.as_json().and_then(|json| Some((self.format.part_kind(&json)?, json)))
        else {
            return false;
        };
        !self.format.part_ids(&Part { kind, name: "", json: json.into_owned(), bytes: &[] }).is_empty()
    }
}

pub(super) fn format_of(content: &Content<'_>) -> Option<&'static dyn Format> {
    FORMATS.iter().copied().find(|format| format.recognises(content))
}

pub(crate) fn open<'a>(file: &Source<'a>) -> Result<Opened<'a>, Unreadable> {
    if file.bytes.len() > limits::PROOF_BYTES {
        return Err(Unreadable::TooLarge(limits::PROOF_BYTES));
    }
    if let Some(other) = diagnose::other_file(file.bytes) {
        return Err(Unreadable::OtherFile(other));
    }
    let mut values = 0;
    if is_archive(file.bytes) {
        let content = Content::Archive(archive::entries(file.bytes)?);
        let format = format_of(&content).ok_or_else(|| diagnose::of_unknown(file, &content))?;
        return Ok(Opened { format, content, values });
    }
    if let Some(sequence) = Sequence::of(file.text) {
        let format = log_format(&sequence).ok_or(Unreadable::Container)?;
        let entries = read_log(sequence, &mut values)?;
        file.faithful_text()?;
        return Ok(Opened { format, content: Content::Log(entries), values });
    }
    let (content, error) = match Json::parse_counting(file.text, &mut values) {
        // Verifying garbled text would call a genuine proof tampered.
        Ok(json) => (file.faithful_text().map(|_| Content::Document(json))?, None),
        Err(error) => (Content::Text(file.text.trim()), Some(error)),
    };
    match (format_of(&content), error) {
        (Some(format), _) => Ok(Opened { format, content, values }),
        (None, Some(error)) => Err(diagnose::of_text(file, error)),
        (None, None) => Err(diagnose::of_unknown(file, &content)),
    }
}

fn read_log<'a>(sequence: Sequence<'a>, values: &mut usize) -> Result<Vec<Json<'a>>, Unreadable> {
    let mut entries = Vec::new();
    for item in sequence {
        if entries.len() == limits::CONTAINER_ENTRIES {
            return Err(Unreadable::TooManyEntries(limits::CONTAINER_ENTRIES));
        }
        entries.push(Json::parse_counting(item.text?, values).map_err(|error| match error {
            JsonError::CutShort { .. } => JsonError::CutShort { line: item.place },
            JsonError::Invalid(_) => JsonError::Invalid(format!("line {} is damaged", item.place)),
            other => other,
        })?);
    }
    Ok(entries)
}

/// The format whose log this is, if the whole list is one proof.
pub(super) fn log_format(sequence: &Sequence<'_>) -> Option<&'static dyn Format> {
    let parsed =
        |item: crate::source::sequence::Item<'_>| Some(Json::parse(item.text.ok()?).ok()?.into_owned());
    // With a damaged first line, the lines of a log would otherwise pass one by one.
    let first = sequence.clone().take(2).find_map(parsed)?;
    let format = FORMATS.iter().copied().find(|format| format.is_log_entry(&first))?;
    // With another proof among its entries, it is a list of proofs. An entry that is no proof stays, and fails the log.
    let is_other_proof = |text| {
        Json::parse(text)
            .is_ok_and(|json| !format.is_log_entry(&json) && format_of(&Content::Document(json)).is_some())
    };
    let mut items = sequence.clone().take(limits::CONTAINER_ENTRIES);
    (!items.any(|item| item.text.is_ok_and(is_other_proof))).then_some(format)
}
