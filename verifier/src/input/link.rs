//! Links that hold a proof. A link holds the proof alone: never a key, and never an address to fetch.

use base64::{Engine as _, engine::general_purpose::URL_SAFE_NO_PAD};
use miniz_oxide::{deflate::compress_to_vec, inflate::decompress_to_vec_with_limit};
use percent_encoding::percent_decode_str;

use crate::{Unreadable, key::any_base64, limits};

/// The fragment of a share link: `#proof=` and the file's bytes, deflated, in base64url.
pub fn fragment(bytes: &[u8]) -> String {
    format!("#proof={}", URL_SAFE_NO_PAD.encode(compress_to_vec(bytes, 9)))
}

/// The bytes of the proof in a share link, or in one of the reference's `?capsule=` links.
/// `None` if the link holds neither.
pub fn read(link: &str) -> Option<Result<Vec<u8>, Unreadable>> {
    let (address, fragment) = link.trim().split_once('#').unwrap_or((link.trim(), ""));
    if let Some(encoded) = parameter(fragment, "proof") {
        let deflated = any_base64(encoded).ok_or(Unreadable::BadLink);
        return Some(deflated.and_then(|it| {
            decompress_to_vec_with_limit(&it, limits::PROOF_BYTES).map_err(Unreadable::of_link)
        }));
    }
    let value = parameter(address.split_once('?')?.1, "capsule")?;
    let decoded = percent_decode_str(value).decode_utf8_lossy();
    if !decoded.trim_start().starts_with('{') {
        return Some(any_base64(&decoded).ok_or(Unreadable::BadLink));
    }
    // A form encoder writes a space as a plus, and escapes every colon. JSON pasted raw keeps both.
    let value = if value.contains(':') { value.into() } else { value.replace('+', " ") };
    Some(Ok(percent_decode_str(&value).collect()))
}

fn parameter<'a>(list: &'a str, name: &str) -> Option<&'a str> {
    list.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}

#[cfg(test)]
mod tests {
    use super::*;

    const JSON: &[u8] = br#"{"t":"1 +00:00"}"#;

    #[test]
    fn each_kind_of_link_gives_the_same_bytes() {
        for link in [
            format!("https://example.org/v/{}&key=00", fragment(JSON)),
            "/?capsule=%7B%22t%22%3A%221%20%2B00%3A00%22%7D".into(),
            "/?a=1&capsule=%7B%22t%22%3A%221+%2B00%3A00%22%7D#top".into(),
            "/?capsule={%22t%22:%221%20+00:00%22}".into(),
            format!("/?capsule={}", URL_SAFE_NO_PAD.encode(JSON)),
        ] {
            assert_eq!(read(&link), Some(Ok(JSON.to_vec())), "{link}");
        }
    }

    /// Links in people's mail must keep opening, whatever the compressor does later.
    #[test]
    fn a_link_of_the_first_format_opens() {
        assert_eq!(read("#proof=q1YqUbJSMlTQNjCwMjBQqgUA"), Some(Ok(JSON.to_vec())));
    }

    #[test]
    fn other_links_hold_nothing_or_are_refused() {
        assert_eq!(read("https://example.org/#checks"), None);
        assert_eq!(read("/?capsule=https://example.org/c.json"), Some(Err(Unreadable::BadLink)));
        assert_eq!(read(&fragment(JSON)[..20]), Some(Err(Unreadable::BadLink)));
    }
}
