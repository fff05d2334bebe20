//! A bundle's files, before they are zipped: a fuzzer would never get past their checksums.
#![no_main]

use std::io::Write;

use capsule_fuzz::{check, pieces};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut zip = Vec::new();
    let mut archive = rawzip::ZipArchiveWriter::new(&mut zip);
    for (name, content) in
        ["manifest.json", "receipts.ndjson", "keys/keys.json", "bundle.sig"].into_iter().zip(pieces(bytes))
    {
        let (mut entry, config) = archive.new_file(name).start().unwrap();
        let mut writer = config.wrap(&mut entry);
        writer.write_all(content).unwrap();
        let (_, descriptor) = writer.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    archive.finish().unwrap();
    check(&zip, vec![]);
});
