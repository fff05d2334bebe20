//! A bundle, and then the files that are supplied with it.
#![no_main]

use capsule_fuzz::{check, pieces};
use capsule_verifier::{Source, Supplied, input::decode};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let supplied =
        pieces(bytes).skip(1).filter_map(|file| Supplied::new(&Source::new("", file, &decode(file))).ok());
    check(pieces(bytes).next().unwrap_or_default(), supplied.collect());
});
