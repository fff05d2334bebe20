//! Share links, read and made.
#![no_main]

use capsule_verifier::internals::link;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = link::read(text);
    assert_eq!(link::read(&link::fragment(text.as_bytes())), Some(Ok(text.into())));
});
