//! ZIP archives. Sizes are checked before anything is unpacked, and no entry unpacks past its stated size.

use miniz_oxide::inflate::decompress_to_vec_with_limit;
use rawzip::{CompressionMethod, ZipArchive};

use super::{Origin, Unreadable};
use crate::limits;

const DAMAGED: Unreadable = Unreadable::BadArchive("it is damaged or cut short");

/// Whether these bytes start as a ZIP does.
pub(crate) fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"PK\x05\x06")
}

/// A file in a ZIP, not yet unpacked.
#[derive(Clone, Debug)]
pub struct Packed<'a> {
    /// Its name.
    pub(crate) name: String,
    /// What to give its source, once it is unpacked.
    pub(crate) origin: Origin,
    pub(crate) size: usize,
    data: Result<&'a [u8], Unreadable>,
    deflated: bool,
    crc: u32,
    archive_size: usize,
}

/// The archive's files, in its own order.
pub(crate) fn entries(bytes: &[u8]) -> Result<Vec<Packed<'_>>, Unreadable> {
    let archive = ZipArchive::from_slice(bytes).map_err(|_| DAMAGED)?;
    let mut files = Vec::new();
    let mut total: u64 = 0;
    let most = (bytes.len() as u64 * limits::UNPACKED_RATIO).max(limits::UNPACKED_BYTES as u64);
    for (index, header) in archive.entries().enumerate() {
        let header = header.map_err(|_| DAMAGED)?;
        total = total.saturating_add(header.uncompressed_size_hint());
        if index == limits::ZIP_ENTRIES {
            return Err(Unreadable::TooManyEntries(limits::ZIP_ENTRIES));
        } else if total > most {
            return Err(Unreadable::UnpacksTooLarge(most.try_into().unwrap_or(usize::MAX)));
        } else if header.is_dir() {
            continue;
        }
        let deflated = header.compression_method() == CompressionMethod::DEFLATE;
        let data = if header.flags().is_encrypted() {
            Err(Unreadable::BadArchive("it needs a password"))
        } else if deflated || header.compression_method() == CompressionMethod::STORE {
            let range = archive.get_entry(header.wayfinder()).ok().map(|entry| entry.compressed_data_range());
            range.and_then(|(start, end)| bytes.get(start as usize..end as usize)).ok_or(DAMAGED)
        } else {
            Err(Unreadable::BadArchive("it is not compressed with Deflate"))
        };
        let name = String::from_utf8_lossy(header.file_path().as_bytes()).into();
        files.push(Packed {
            name,
            origin: Origin::among_several(),
            size: header.uncompressed_size_hint() as usize,
            data,
            deflated,
            crc: header.crc32(),
            archive_size: bytes.len(),
        });
    }
    // Entries that overlap would let a small file cost any amount of work.
    let packed: u64 = files.iter().map(Packed::packed_size).sum();
    if packed > bytes.len() as u64 { Err(DAMAGED) } else { Ok(files) }
}

impl Packed<'_> {
    pub(crate) fn packed_size(&self) -> u64 {
        self.data.as_ref().map_or(0, |data| data.len() as u64)
    }

    pub(crate) fn inflate(&self, limit: usize) -> Result<Vec<u8>, Unreadable> {
        let limit =
            limit.min(limits::OPEN_ZIP_BYTES.saturating_sub(self.archive_size).max(limits::ZIP_ENTRY_BYTES));
        if self.size > limit {
            return Err(Unreadable::UnpacksTooLarge(limit));
        }
        let data = self.data.clone()?;
        let bytes = if self.deflated {
            decompress_to_vec_with_limit(data, self.size).ok()
        } else {
            Some(data.to_vec())
        };
        bytes.filter(|bytes| bytes.len() == self.size && rawzip::crc32(bytes) == self.crc).ok_or(DAMAGED)
    }
}
