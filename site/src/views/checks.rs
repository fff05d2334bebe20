//! The checks, each opening to what was computed and compared.

use capsule_verifier::{Check, Status};
use leptos::prelude::*;

use super::parts::{all, disclosure, icon, node, pairs, section, text};

pub fn view(checks: &[Check]) -> AnyView {
    let first_failed = checks.iter().position(|check| check.status == Status::Failed);
    section(
        "card checks",
        "Checks",
        "",
        checks.iter().enumerate().map(|(index, it)| check(it, first_failed == Some(index))),
    )
}

fn check(check: &Check, is_open: bool) -> AnyView {
    let (class, word) = match check.status {
        Status::Passed => ("check verified", "passed"),
        Status::Failed => ("check failed", "failed"),
        Status::Skipped => ("check incomplete", "skipped"),
    };
    let summary = all([
        icon(&class["check ".len()..]),
        text("span", "title", check.title),
        text("span", "status", word),
    ]);
    let fault = [
        ("At", check.path.as_deref()),
        ("Expected", check.expected.as_deref()),
        ("Found", check.found.as_deref()),
        ("Code", check.code),
    ];
    let fault =
        fault.into_iter().filter_map(|(label, value)| Some((label, value.filter(|it| !it.is_empty())?)));
    let others = check
        .compared
        .iter()
        .filter(|fact| ![&check.expected, &check.found].iter().any(|it| it.as_ref() == Some(&fact.value)));
    let values = pairs("code stacked", fault.chain(others.map(|fact| (fact.label, &*fact.value))));
    disclosure(class, is_open, summary, node("div", "", [text("p", "", &check.detail), values]))
}
