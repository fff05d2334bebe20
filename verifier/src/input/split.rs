//! Splits a file of many proofs. Another format's chain, log or bundle is one proof, and stays whole.

use std::iter::once;

use super::{
    Origin, Source,
    archive::{self, Packed, is_archive},
    is_clutter,
    sequence::Sequence,
};
#[cfg(feature = "decode")]
use crate::Report;
use crate::{Unreadable, formats, json::Json, limits, text::clip};

/// How much of a large file's start [`size_limit`] should see.
pub const HEAD_BYTES: usize = 4 << 20;
/// A name in a ZIP is cut to this, because every row and finding repeats it.
const LONGEST_NAME: usize = 400;

/// The most bytes that a file which starts so may have, or why it is refused already. It lets a reader stop early.
pub fn size_limit(head: &Source<'_>) -> Result<usize, Unreadable> {
    if is_archive(head.bytes) || Sequence::of(head.text).is_some() {
        return Ok(limits::CONTAINER_BYTES);
    }
    match Json::parse(&clip(head.text, 1 << 16)) {
        Err(Unreadable::TooDeep) => Err(Unreadable::TooDeep),
        _ => Ok(limits::PROOF_BYTES),
    }
}

/// One piece of a file.
pub enum Part<'a> {
    /// A proof, or a file that is given as one.
    Proof(Source<'a>),
    /// A file in a ZIP. Unpack it, decode it and split it in turn.
    Packed(Packed<'a>),
    /// A piece that cannot be read, with its name.
    Broken(String, Unreadable),
}

/// The proofs in a file: itself, or the entries of a ZIP, a JSON array or JSON Lines. It works as it is asked.
pub fn split<'a>(file: &Source<'a>) -> Box<dyn Iterator<Item = Part<'a>> + Send + 'a> {
    let (file, name) = (file.clone(), file.name.to_string());
    if file.bytes.len() > limits::CONTAINER_BYTES {
        return Box::new(once(Part::Broken(name, Unreadable::TooLarge(limits::CONTAINER_BYTES))));
    }
    if is_archive(file.bytes) {
        return match archive::entries(file.bytes) {
            Err(why) => Box::new(once(Part::Broken(name, why))),
            Ok(entries) if formats::is_proof_archive(&entries) => Box::new(once(Part::Proof(file))),
            Ok(entries) => split_archive(name, entries),
        };
    }
    let Some(sequence) = Sequence::of(file.text).filter(|sequence| !formats::is_log(sequence)) else {
        return Box::new(once(Part::Proof(file)));
    };
    let (suffix, most) = (sequence.suffix(), file.origin.most_entries.unwrap_or(limits::CONTAINER_ENTRIES));
    Box::new(sequence.take(most + 1).enumerate().map(move |(index, entry)| {
        let name = name.clone() + &suffix(entry.place);
        match entry.text {
            _ if index == most => Part::Broken(name, Unreadable::TooManyEntries(index)),
            Ok(text) => {
                let garbled = file.origin.garbled && text.contains(char::REPLACEMENT_CHARACTER);
                let origin = Origin { garbled, among_several: true, in_list: true, most_entries: None };
                Part::Proof(Source { name: name.into(), bytes: text.as_bytes(), text, origin })
            }
            Err(why) => Part::Broken(name, why),
        }
    }))
}

/// The lists in one ZIP share its limit on entries. A running count would depend on which is unpacked first.
fn share_of_entries(packed: u64, all_packed: u64) -> usize {
    let limit = limits::CONTAINER_ENTRIES as u64;
    // No signature packs into less than 64 bytes, so a large neighbour never crowds real proofs out.
    (limit * packed).div_ceil(all_packed.max(1)).max(packed / 64).min(limit) as usize
}

fn split_archive<'a>(
    name: String,
    mut entries: Vec<Packed<'a>>,
) -> Box<dyn Iterator<Item = Part<'a>> + Send + 'a> {
    entries.retain(|entry| !is_clutter(&entry.name));
    if entries.is_empty() {
        return Box::new(once(Part::Broken(name, Unreadable::BadArchive("it holds no file"))));
    }
    let packed: u64 = entries.iter().map(Packed::packed_size).sum();
    Box::new(entries.into_iter().map(move |mut entry| {
        entry.origin.most_entries = Some(share_of_entries(entry.packed_size(), packed));
        entry.name = format!("{name}/{}", clip(&entry.name, LONGEST_NAME));
        Part::Packed(entry)
    }))
}

#[cfg(feature = "decode")]
impl Part<'_> {
    /// Calls `visit` on each proof in this part, or on the report of a piece that cannot be read.
    pub fn visit(self, visit: &mut dyn FnMut(Result<&Source<'_>, Report>)) {
        match self {
            Self::Proof(source) => visit(Ok(&source)),
            Self::Broken(name, why) => visit(Err(Report::unreadable(&name, &why))),
            Self::Packed(packed) => match packed.unpack() {
                Ok(bytes) => visit_file(&packed.name, &bytes, packed.origin, visit),
                Err(why) => visit(Err(Report::unreadable(&packed.name, &why))),
            },
        }
    }
}

/// Decodes and splits a file, and calls `visit` on each proof, or on the report of a piece that cannot be read.
#[cfg(feature = "decode")]
pub fn for_each_proof(
    name: &str,
    bytes: &[u8],
    among_several: bool,
    visit: &mut dyn FnMut(Result<&Source<'_>, Report>),
) {
    visit_file(name, bytes, Origin { among_several, ..Origin::default() }, visit);
}

#[cfg(feature = "decode")]
fn visit_file(name: &str, bytes: &[u8], origin: Origin, visit: &mut dyn FnMut(Result<&Source<'_>, Report>)) {
    let text = super::decode(bytes);
    split(&Source::new(name, bytes, &text).with_origin(origin)).for_each(|part| part.visit(visit));
}
