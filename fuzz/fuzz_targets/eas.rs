//! A package, or the list inside a share link.
#![no_main]

use base64::{Engine, engine::general_purpose::STANDARD};
use capsule_fuzz::check;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.starts_with(b"[") {
        let link = format!(
            "/#attestation={}",
            STANDARD.encode(miniz_oxide::deflate::compress_to_vec_zlib(bytes, 0))
        );
        check(link.as_bytes(), vec![]);
    } else {
        check(bytes, vec![]);
    }
});
