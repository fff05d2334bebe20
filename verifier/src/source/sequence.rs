//! The entries of a JSON array, of JSON Lines or of joined files, one at a time and unparsed.

use serde::de::IgnoredAny;

use crate::json::JsonError;

pub(crate) struct Item<'a> {
    /// The line from 1, or the index from 0.
    pub place: usize,
    pub text: Result<&'a str, JsonError>,
}

#[derive(Clone)]
pub(crate) enum Sequence<'a> {
    Lines(std::iter::Enumerate<std::str::Lines<'a>>),
    Array {
        whole: &'a str,
        rest: Option<&'a str>,
        index: usize,
    },
    /// Objects one after another, as `cat` joins files.
    Joined {
        rest: &'a str,
        index: usize,
    },
}

impl<'a> Sequence<'a> {
    /// `None` unless the text is an array that starts with an object, or has several objects.
    pub fn of(text: &'a str) -> Option<Self> {
        if let Some(rest) = text.trim_start().strip_prefix('[') {
            return rest.trim_start().starts_with('{').then_some(Self::Array {
                whole: text,
                rest: Some(rest),
                index: 0,
            });
        }
        let is_object = |line: &str| line.starts_with('{') && line.ends_with('}') && is_json(line);
        let mut lines = text.lines().map(trim).filter(|line| !line.is_empty());
        // One damaged first line does not hide the others, and one stray line does not make a file a list.
        let is_lines = lines.next().zip(lines.next()).is_some_and(|(first, second)| match is_object(first) {
            true => second.starts_with('{'),
            false => is_object(second) && !first.starts_with("HTTP/") && !is_json(text),
        });
        // A file that is laid out over many lines starts with a lone brace.
        if is_lines
            && !(text.starts_with('{') && text.lines().any(|line| line.trim_start_matches('\u{feff}') == "{"))
        {
            return Some(Self::Lines(text.lines().enumerate()));
        }
        // Looking for a joint first spares a single proof a second parse.
        let has_joint =
            memchr::memchr_iter(b'}', text.as_bytes()).any(|at| trim_start(&text[at + 1..]).starts_with('{'));
        let is_joined = has_joint
            && first_value(text).is_ok_and(|first| trim_start(&text[first.len()..]).starts_with('{'));
        is_joined.then_some(Self::Joined { rest: text, index: 0 })
    }

    /// The name of the entry at `place` in the file `name`.
    pub fn name(&self, name: &str, place: usize) -> String {
        if let Self::Lines(_) = self { format!("{name}:{place}") } else { format!("{name}[{place}]") }
    }
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

pub(crate) fn first_value(text: &str) -> Result<&str, JsonError> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.next().ok_or(JsonError::Empty)?.map_err(|error| JsonError::of(text, &error))?;
    Ok(&text[..values.byte_offset()])
}

/// Files that were joined keep their byte-order marks.
fn trim_start(text: &str) -> &str {
    text.trim_start().trim_start_matches('\u{feff}').trim_start()
}

fn trim(line: &str) -> &str {
    trim_start(line).trim_end()
}

impl<'a> Iterator for Sequence<'a> {
    type Item = Item<'a>;

    fn next(&mut self) -> Option<Item<'a>> {
        let (text, index) = match self {
            Self::Lines(lines) => {
                let (index, line) = lines.find(|(_, line)| !trim(line).is_empty())?;
                return Some(Item { place: index + 1, text: Ok(trim(line)) });
            }
            Self::Array { whole, rest, index } => {
                let from = rest.take()?.trim_start();
                // The whole file's error has the right line number.
                let text = first_value(from).map_err(|own| match serde_json::from_str::<IgnoredAny>(whole) {
                    Err(error) => JsonError::of(whole, &error),
                    Ok(_) => own,
                });
                if let Ok(item) = text {
                    let after = from[item.len()..].trim();
                    // Anything but a comma or the end is left to fail as the next entry.
                    *rest = (after != "]").then(|| after.strip_prefix(',').unwrap_or_default());
                }
                (text, index)
            }
            Self::Joined { rest, index } => {
                let from = Some(trim_start(rest)).filter(|from| !from.is_empty())?;
                let text = first_value(from);
                *rest = text.as_ref().map_or("", |item| &from[item.len()..]);
                (text, index)
            }
        };
        *index += 1;
        Some(Item { place: *index - 1, text })
    }
}
