//! Splits a file of many proofs. Another format's chain, log or bundle is one proof, and stays whole.

use std::iter::once;

use super::{
    diagnose::{is_office_document, other_file},
    open::{format_of, log_format, open},
};
use crate::{
    formats::{Content, FORMATS},
    json::{Json, JsonError},
    limits,
    source::{
        Origin, Source, Unreadable,
        archive::{self, Packed, is_archive},
        decode,
        sequence::Sequence,
    },
    text::clip,
};

/// How much of a large file's start [`size_limit`] should see.
pub const HEAD_BYTES: usize = 1 << 16;
/// A name in a ZIP is cut to this, because every row and finding repeats it.
const LONGEST_NAME: usize = 400;
/// An archive inside an archive may unpack to this many times its packed size, so that nesting multiplies nothing much.
const NESTED_RATIO: u64 = 16;
const CLUTTER: [&str; 9] = [
    ".DS_Store",
    "__MACOSX",
    "Thumbs.db",
    "desktop.ini",
    ".git",
    ".gitkeep",
    ".gitignore",
    ".localized",
    ".publish",
];

/// Whether a path inside a folder or archive is an operating system's or a tool's own, and no user's file.
pub fn is_clutter(path: &str) -> bool {
    path.split(['/', '\\']).any(|part| {
        part.starts_with("._")
            || is_half_written(part)
            || part.ends_with(":Zone.Identifier")
            || CLUTTER.iter().any(|name| name.eq_ignore_ascii_case(part))
    })
}

/// What a killed `capsule` leaves of a file that it had not yet given its name.
fn is_half_written(name: &str) -> bool {
    name.strip_prefix(".tmp")
        .is_some_and(|rest| rest.len() == 6 && rest.bytes().all(|it| it.is_ascii_alphanumeric()))
}

/// The most bytes that a file which starts so may have, or why it is refused already. It lets a reader stop early.
pub fn size_limit(head: &[u8]) -> Result<usize, Unreadable> {
    if is_archive(head) {
        return Ok(limits::ZIP_BYTES);
    }
    let text = decode(head);
    if Json::parse(&text) == Err(JsonError::TooDeep) && Sequence::of(&text).is_none() {
        return Err(Unreadable::TooDeep);
    }
    // How long a list's first entry is cannot be told from its start.
    let may_be_list = text.lines().take(2).any(|line| line.trim_start().starts_with(['{', '[']));
    Ok(if may_be_list { limits::CONTAINER_BYTES } else { limits::PROOF_BYTES })
}

/// One piece of a file.
pub enum Piece<'a> {
    /// A proof, or a file that is given as one.
    Proof(Source<'a>),
    /// A file in a ZIP, which may itself be a list.
    Packed(Packed<'a>),
    /// A proof that was taken out of a file which holds other things too, with its name.
    Extracted(String, String),
    /// A piece that cannot be read, with its name.
    Broken(String, Unreadable),
}

type Pieces<'a> = Box<dyn Iterator<Item = Piece<'a>> + Send + 'a>;

/// The pieces of a file: itself, or the entries of a ZIP or a list. It works as it is asked.
pub fn split<'a>(file: &Source<'a>) -> Pieces<'a> {
    let name = file.name.to_string();
    let file = file.clone();
    let limit = match is_archive(file.bytes) {
        true => limits::ZIP_BYTES,
        false if file.text.is_empty() => limits::PROOF_BYTES,
        false => limits::CONTAINER_BYTES,
    };
    if file.bytes.len() > limit {
        return Box::new(once(Piece::Broken(name, Unreadable::TooLarge(limit))));
    }
    if is_archive(file.bytes) {
        return match archive::entries(file.bytes) {
            Err(why) => Box::new(once(Piece::Broken(name, why))),
            Ok(entries) if is_one_file(&entries) => Box::new(once(Piece::Proof(file))),
            Ok(entries) => split_archive(name, entries),
        };
    }
    if other_file(file.bytes).is_some() {
        return Box::new(once(Piece::Proof(file)));
    }
    if let Some(pieces) = split_extracts(&file) {
        return pieces;
    }
    let Some(sequence) = Sequence::of(file.text).filter(|sequence| log_format(sequence).is_none()) else {
        return Box::new(once(Piece::Proof(file)));
    };
    let most = file.origin.most_entries.unwrap_or(limits::CONTAINER_ENTRIES);
    Box::new(sequence.clone().take(most + 1).enumerate().map(move |(index, item)| {
        let name = sequence.name(&name, item.place);
        match item.text {
            _ if index == most => Piece::Broken(name, Unreadable::TooManyEntries(index)),
            Ok(text) => {
                let garbled = file.origin.garbled && text.contains(char::REPLACEMENT_CHARACTER);
                let origin = Origin { garbled, among_several: true, in_list: true, most_entries: None };
                Piece::Proof(Source { name: name.into(), bytes: text.as_bytes(), text, origin })
            }
            Err(why) => Piece::Broken(name, why.into()),
        }
    }))
}

/// `None` if there is nothing to take out of the file, or if it is read as the one proof that it holds.
fn split_extracts<'a>(file: &Source<'_>) -> Option<Pieces<'a>> {
    let name = file.name.to_string();
    let extracts = extracts(file);
    if extracts.len() > limits::CONTAINER_ENTRIES {
        return Some(Box::new(once(Piece::Broken(
            name,
            Unreadable::TooManyEntries(limits::CONTAINER_ENTRIES),
        ))));
    }
    let is_taken_apart = match &extracts[..] {
        [] => false,
        [Ok(only)] => only != file.text && open(file).is_err(),
        _ => true,
    };
    let named = move |(index, extract)| {
        let name = format!("{name}[{index}]");
        match extract {
            Ok(text) => Piece::Extracted(name, text),
            Err(why) => Piece::Broken(name, why),
        }
    };
    is_taken_apart.then(|| Box::new(extracts.into_iter().enumerate().map(named)) as Pieces<'_>)
}

/// The proofs in a file that also holds other things, such as a HAR with its cookies, each with nothing else.
pub fn extracts(file: &Source<'_>) -> Vec<Result<String, Unreadable>> {
    FORMATS.iter().flat_map(|format| format.extracts(file)).collect()
}

/// Whether a ZIP is a proof or a document, and no folder of files.
fn is_one_file(entries: &[Packed<'_>]) -> bool {
    is_office_document(entries) || format_of(&Content::Archive(entries.to_vec())).is_some()
}

/// The lists in one ZIP share its limit on entries. A running count would depend on which is unpacked first.
fn share_of_entries(packed: u64, all_packed: u64) -> usize {
    let limit = limits::CONTAINER_ENTRIES as u64;
    // No signature packs into less than 64 bytes, so a large neighbour never crowds real proofs out.
    (limit * packed).div_ceil(all_packed.max(1)).max(packed / 64).min(limit) as usize
}

fn split_archive(name: String, mut entries: Vec<Packed<'_>>) -> Pieces<'_> {
    entries.retain(|entry| !is_clutter(&entry.name));
    if entries.is_empty() {
        return Box::new(once(Piece::Broken(name, Unreadable::BadArchive("it holds no file"))));
    }
    let packed: u64 = entries.iter().map(Packed::packed_size).sum();
    Box::new(entries.into_iter().map(move |mut entry| {
        entry.origin.most_entries = Some(share_of_entries(entry.packed_size(), packed));
        entry.name = format!("{name}/{}", clip(&entry.name, LONGEST_NAME));
        Piece::Packed(entry)
    }))
}

/// Of archives in an archive, only one that is itself a proof or a document is taken.
fn unpack(packed: &Packed<'_>) -> Result<Vec<u8>, Unreadable> {
    let bytes = packed.inflate(limits::CONTAINER_BYTES)?;
    if is_archive(&bytes) {
        let inner = archive::entries(&bytes)?;
        let is_modest =
            inner.iter().map(|file| file.size as u64).sum::<u64>() / NESTED_RATIO <= packed.packed_size();
        let is_taken = is_office_document(&inner) || (is_modest && is_one_file(&inner));
        if !is_taken {
            return Err(Unreadable::Container);
        }
    }
    Ok(bytes)
}

/// A proof, or the name of a piece that cannot be read and why.
pub type Found<'a> = Result<&'a Source<'a>, (&'a str, Unreadable)>;

impl Piece<'_> {
    /// How many bytes it is, once unpacked.
    pub fn size(&self) -> usize {
        match self {
            Self::Proof(source) => source.bytes.len(),
            Self::Packed(packed) => packed.size,
            Self::Extracted(_, text) => text.len(),
            Self::Broken(..) => 0,
        }
    }

    /// Calls `visit` on each proof in this piece.
    pub fn visit(self, visit: &mut dyn FnMut(Found<'_>)) {
        match self {
            Self::Proof(source) if source.origin.in_list => visit_entry(&source, visit),
            Self::Proof(source) => visit(Ok(&source)),
            Self::Extracted(name, text) => {
                visit_entry(&Source::from_text(&name, &text).among_several(true), visit)
            }
            Self::Broken(name, why) => visit(Err((&name, why))),
            Self::Packed(packed) => match unpack(&packed) {
                Ok(bytes) => {
                    let text = decode(&bytes);
                    let file = Source::new(&packed.name, &bytes, &text).with_origin(packed.origin);
                    split(&file).for_each(|piece| piece.visit(visit));
                }
                Err(why) => visit(Err((&packed.name, why))),
            },
        }
    }
}

/// An entry of a list may hold several proofs itself. Those are not taken apart again, which could go on for ever.
fn visit_entry(entry: &Source<'_>, visit: &mut dyn FnMut(Found<'_>)) {
    let Some(pieces) = split_extracts(entry) else { return visit(Ok(entry)) };
    for piece in pieces {
        match piece {
            Piece::Extracted(name, text) => visit(Ok(&Source::from_text(&name, &text).among_several(true))),
            other => other.visit(visit),
        }
    }
}
