//! Text from a file, made safe and short enough to show.

use std::{borrow::Cow, fmt::Write as _};

/// Writes control characters, direction overrides and invisible characters as escapes such as `\u202e`.
///
/// Every view passes text from a file through this. The escapes are also valid inside a JSON string.
pub fn visible(text: &str) -> Cow<'_, str> {
    let mut shown = String::new();
    let mut copied = 0;
    // Only a few first bytes can start a hidden character, so the rest need no decoding.
    let suspects = text.bytes().enumerate().filter(|(_, byte)| !matches!(byte, b' '..=b'~' | 0x80..=0xbf));
    for (at, _) in suspects {
        let Some(hidden) = text[at..].chars().next().filter(|character| is_hidden(*character)) else {
            continue;
        };
        shown.push_str(&text[copied..at]);
        for unit in hidden.encode_utf16(&mut [0; 2]) {
            let _ = write!(shown, "\\u{unit:04x}");
        }
        copied = at + hidden.len_utf8();
    }
    if copied == 0 { text.into() } else { (shown + &text[copied..]).into() }
}

/// One line of JSON that is safe to print on a terminal.
pub(crate) fn to_json_line(value: &impl serde::Serialize) -> String {
    visible(&serde_json::to_string(value).unwrap_or_default()).into_owned()
}

fn is_hidden(character: char) -> bool {
    matches!(character,
        '\0'..'\u{20}' | '\u{7f}'..='\u{9f}' | '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{200b}'..='\u{200f}'
        | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{fff9}'..='\u{ffff}'
        | '\u{e0000}'..='\u{e007f}')
}

/// At most `most` characters of `text`, and an ellipsis if there were more.
#[doc(hidden)]
pub fn clip(text: &str, most: usize) -> String {
    match (text.len() > most).then(|| text.char_indices().nth(most)).flatten() {
        Some((end, _)) => [&text[..end], "…"].concat(),
        None => text.into(),
    }
}

/// The two ends of a long key, hash or address.
#[doc(hidden)]
pub fn abbreviate(text: &str) -> String {
    match (text.get(..8), text.get(text.len().saturating_sub(6)..)) {
        (Some(head), Some(tail)) if text.len() > 20 => [head, "…", tail].concat(),
        _ => text.into(),
    }
}

pub(crate) fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}

/// "1 event", "2 events".
#[doc(hidden)]
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_characters_become_escapes_and_others_stay() {
        assert_eq!(
            visible("a\u{1b}[2J\n\u{9b}\u{202e}é小\u{e0041}"),
            r"a\u001b[2J\u000a\u009b\u202eé小\udb40\udc41"
        );
    }

    #[test]
    fn shortening_respects_character_boundaries() {
        assert_eq!(clip("ééé", 2), "éé…");
        assert_eq!(abbreviate(&"小".repeat(9)), "小".repeat(9));
        assert_eq!(abbreviate("0123456789abcdef0123456789"), "01234567…456789");
    }
}
