//! The entries of a JSON array or of JSON Lines, one at a time and unparsed.

use serde::de::IgnoredAny;

use crate::Unreadable;

pub(crate) struct Entry<'a> {
    /// The line from 1, or the index from 0.
    pub place: usize,
    pub text: Result<&'a str, Unreadable>,
}

#[derive(Clone)]
pub(crate) enum Sequence<'a> {
    Lines(std::iter::Enumerate<std::str::Lines<'a>>),
    Array { whole: &'a str, rest: Option<&'a str>, index: usize },
}

impl<'a> Sequence<'a> {
    /// `None` unless the text is an array that starts with an object, or has an object a line.
    pub fn of(text: &'a str) -> Option<Self> {
        if let Some(rest) = text.trim_start().strip_prefix('[') {
            return rest.trim_start().starts_with('{').then_some(Self::Array {
                whole: text,
                rest: Some(rest),
                index: 0,
            });
        }
        let is_json = |text: &str| serde_json::from_str::<IgnoredAny>(text).is_ok();
        let is_object = |line: &str| line.starts_with('{') && line.ends_with('}') && is_json(line);
        let mut lines = text.lines().map(trim).filter(|line| !line.is_empty());
        let (first, second) = (lines.next()?, lines.next()?);
        // One damaged first line does not hide the others, and one stray line does not make a file a list.
        let is_lines =
            if is_object(first) { second.starts_with('{') } else { is_object(second) && !is_json(text) };
        is_lines.then(|| Self::Lines(text.lines().enumerate()))
    }

    /// What follows the file's name in an entry's name.
    pub fn suffix(&self) -> fn(usize) -> String {
        match self {
            Self::Lines(_) => |line| format!(":{line}"),
            Self::Array { .. } => |index| format!("[{index}]"),
        }
    }
}

/// Files that were joined keep their byte-order marks.
fn trim(line: &str) -> &str {
    line.trim_start_matches('\u{feff}').trim()
}

impl<'a> Iterator for Sequence<'a> {
    type Item = Entry<'a>;

    fn next(&mut self) -> Option<Entry<'a>> {
        match self {
            Self::Lines(lines) => {
                let (index, line) = lines.find(|(_, line)| !trim(line).is_empty())?;
                Some(Entry { place: index + 1, text: Ok(trim(line)) })
            }
            Self::Array { whole, rest, index } => {
                let from = rest.take()?.trim_start();
                let mut values = serde_json::Deserializer::from_str(from).into_iter::<IgnoredAny>();
                let text = match values.next() {
                    Some(Ok(_)) => Ok(&from[..values.byte_offset()]),
                    // The whole file's error has the right line number.
                    _ => Err(serde_json::from_str::<IgnoredAny>(whole)
                        .map_or_else(|error| Unreadable::diagnose(whole, &error), |_| Unreadable::OtherJson)),
                };
                if let Ok(item) = text {
                    let after = from[item.len()..].trim();
                    // Anything but a comma or the end is left to fail as the next entry.
                    *rest = (after != "]").then(|| after.strip_prefix(',').unwrap_or_default());
                }
                *index += 1;
                Some(Entry { place: *index - 1, text })
            }
        }
    }
}
