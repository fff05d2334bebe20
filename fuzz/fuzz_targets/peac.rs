//! A record's header and claims, before their encoding.
#![no_main]

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use capsule_fuzz::{check, pieces};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let parts: Vec<String> =
        pieces(bytes).chain([&[1; 64][..]]).map(|part| URL_SAFE_NO_PAD.encode(part)).collect();
    check(parts.join(".").as_bytes(), vec![]);
});
