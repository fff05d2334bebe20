//! JSON pointers (RFC 6901): following one, and finding the one that leads to a value.

use std::borrow::Cow;

use super::Json;

const LONGEST_POINTER: usize = 256;
const MOST_POINTERS: usize = 100_000;

impl Json<'_> {
    /// The value at a JSON pointer, or null where there is none.
    pub fn at(&self, pointer: &str) -> &Self {
        let found = pointer.split('/').skip(1).try_fold(self, |value, token| match value {
            Self::Array(items) => items.get(token.parse::<usize>().ok()?),
            _ => value.get(&unescape_token(token)),
        });
        found.unwrap_or(&Json::Null)
    }

    /// The value at a JSON pointer, to change it.
    pub fn at_mut(&mut self, pointer: &str) -> Option<&mut Self> {
        pointer.split('/').skip(1).try_fold(self, |value, token| match value {
            Self::Array(items) => items.get_mut(token.parse::<usize>().ok()?),
            Self::Object(members) => {
                let name = unescape_token(token);
                members.iter_mut().find(|(member, _)| *member == name).map(|(_, value)| value)
            }
            _ => None,
        })
    }

    /// The string at a JSON pointer.
    pub(crate) fn text(&self, pointer: &str) -> Option<&str> {
        self.at(pointer).as_str()
    }

    /// Adds the pointer of each value that `is_wanted` to `found`. This value is at `pointer`.
    pub(crate) fn collect_pointers(
        &self,
        pointer: &str,
        is_wanted: fn(&Self) -> bool,
        found: &mut Vec<String>,
    ) {
        // Where the pointers below would be huge or too many, this one stands for them all.
        let children = self.items().iter().chain(self.members().iter().map(|(_, value)| value));
        let is_too_many =
            || found.len() + children.filter(|child| child.holds(is_wanted)).count() > MOST_POINTERS;
        if is_wanted(self) || pointer.len() > LONGEST_POINTER || (self.holds(is_wanted) && is_too_many()) {
            return found.push(pointer.into());
        }
        for (index, item) in self.items().iter().enumerate().filter(|(_, item)| item.holds(is_wanted)) {
            item.collect_pointers(&format!("{pointer}/{index}"), is_wanted, found);
        }
        for (name, value) in self.members().iter().filter(|(_, value)| value.holds(is_wanted)) {
            value.collect_pointers(&child_pointer(pointer, name), is_wanted, found);
        }
    }

    /// Whether this value, or one inside it, `is_wanted`.
    pub(crate) fn holds(&self, is_wanted: fn(&Self) -> bool) -> bool {
        let mut children = self.items().iter().chain(self.members().iter().map(|(_, value)| value));
        is_wanted(self) || children.any(|child| child.holds(is_wanted))
    }

    /// The first value for which `pick` gives something, with its pointer.
    pub(crate) fn find<'s, T>(&'s self, pick: fn(&'s Self) -> Option<T>) -> Option<(String, T)> {
        if let Some(picked) = pick(self) {
            return Some((String::new(), picked));
        }
        let below = |token: &str, (rest, picked): (String, T)| (child_pointer("", token) + &rest, picked);
        match self {
            Self::Array(items) => items
                .iter()
                .enumerate()
                .find_map(|(i, item)| item.find(pick).map(|hit| below(&i.to_string(), hit))),
            _ => self.members().iter().find_map(|(name, value)| value.find(pick).map(|hit| below(name, hit))),
        }
    }

    /// The pointer of the first member whose name its object has twice.
    pub(crate) fn repeated_member(&self) -> Option<String> {
        self.find(|value| first_repeat(value.members().iter().map(|(name, _)| &**name)))
            .map(|(object, name)| child_pointer(&object, name))
    }
}

/// A name that occurs twice.
pub(crate) fn first_repeat<'a>(names: impl ExactSizeIterator<Item = &'a str> + Clone) -> Option<&'a str> {
    // Nearly every object is small, and comparing its names in place saves an allocation.
    if names.len() <= 16 {
        return names
            .clone()
            .enumerate()
            .find_map(|(i, name)| names.clone().take(i).find(|&other| other == name));
    }
    let mut sorted: Vec<&str> = names.collect();
    sorted.sort_unstable();
    sorted.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0])
}

/// The JSON pointer of the member `name` of the object at `parent`.
pub fn child_pointer(parent: &str, name: &str) -> String {
    [parent, "/", &name.replace('~', "~0").replace('/', "~1")].concat()
}

fn unescape_token(token: &str) -> Cow<'_, str> {
    if token.contains('~') { token.replace("~1", "/").replace("~0", "~").into() } else { token.into() }
}
