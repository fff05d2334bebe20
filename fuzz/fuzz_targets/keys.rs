//! Keys and lists of signers. Whatever is read must come back the same from how we write it.
#![no_main]

use capsule_verifier::{ExpectedKey, KnownSigners};

libfuzzer_sys::fuzz_target!(|text: &str| {
    for expected in ExpectedKey::parse_all(text).unwrap_or_default() {
        assert_eq!(expected.key.to_string().parse(), Ok(expected.key));
    }
    if let Ok(signers) = KnownSigners::parse(text) {
        assert_eq!(KnownSigners::parse(&signers.to_json()), Ok(signers));
    }
});
