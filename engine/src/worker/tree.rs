//! A proof's JSON, one branch at a time.

use capsule_messages::proof::{Branch, CHILDREN_A_PAGE, Child, Content};
use capsule_verifier::{
    internals::{Json, child_pointer},
    text::{clip, count},
};

const LONGEST_NAME: usize = 80;
const LONGEST_VALUE: usize = 4000;

/// With no `page` named, it is the one that holds a fault.
pub fn branch(root: &Json<'_>, route: &[usize], page: Option<usize>, at_fault: &[String]) -> Branch {
    let mut parent = Place { value: root, name: String::new(), pointer: String::new() };
    for index in route {
        let Some(child) = parent.child(*index) else { return Branch::default() };
        parent = child;
    }
    let length = parent.value.items().len() + parent.value.members().len();
    let faulty_item = parent.ways_to(at_fault).find_map(|rest| rest.split('/').nth(1)?.parse::<usize>().ok());
    let page = page
        .or(faulty_item.filter(|index| *index < length).map(|index| index / CHILDREN_A_PAGE))
        .unwrap_or_default();
    let describe = |index: usize| {
        let place = parent.child(index)?;
        Some(Child {
            route: [route, &[index]].concat(),
            is_at_fault: place.ways_to(at_fault).any(str::is_empty),
            holds_fault: place.ways_to(at_fault).any(|rest| !rest.is_empty()),
            content: content(place.value),
            name: clip(&place.name, LONGEST_NAME),
            pointer: clip(&place.pointer, LONGEST_VALUE),
        })
    };
    let children = (page * CHILDREN_A_PAGE..).take(CHILDREN_A_PAGE).map_while(describe).collect();
    Branch { children, page, pages: length.div_ceil(CHILDREN_A_PAGE) }
}

struct Place<'a> {
    value: &'a Json<'a>,
    name: String,
    pointer: String,
}

impl Place<'_> {
    fn child(&self, index: usize) -> Option<Self> {
        let member = || self.value.members().get(index).map(|(name, value)| (name.to_string(), value));
        let (name, value) =
            self.value.items().get(index).map(|item| (index.to_string(), item)).or_else(member)?;
        Some(Self { value, pointer: child_pointer(&self.pointer, &name), name })
    }

    /// What follows this place in the pointer of each fault at or under it.
    fn ways_to<'f>(&self, faults: &'f [String]) -> impl Iterator<Item = &'f str> {
        let rests = faults.iter().filter_map(|fault| fault.strip_prefix(&self.pointer));
        rests.filter(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

fn content(value: &Json<'_>) -> Content {
    match value {
        Json::Array(items) if !items.is_empty() => Content::Branch(count(items.len(), "item")),
        Json::Object(members) if !members.is_empty() => Content::Branch(count(members.len(), "member")),
        Json::String(text) => Content::Leaf { written: clip(text, LONGEST_VALUE), is_text: true },
        Json::HugeInteger(digits) => Content::Leaf { written: clip(digits, LONGEST_VALUE), is_text: false },
        _ => Content::Leaf { written: value.canonical(), is_text: false },
    }
}
