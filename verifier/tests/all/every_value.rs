//! Edits each value in turn: the verdict changes, or the report has said that the value is unsigned.

use capsule_verifier::{Verdict, input::decode};
use serde_json::{Value, json};

use crate::support::{self, cases, covers, expecting, pointers, verify, with};

/// Other values of the same form, and of other forms.
fn edits(value: &Value) -> Vec<Value> {
    match value {
        Value::Null => vec![json!("x"), json!(1)],
        Value::Bool(flag) => vec![json!(!flag)],
        Value::Number(number) => vec![number.as_u64().map_or(json!(0.125), |whole| json!(whole + 1))],
        Value::String(text) => {
            let digit = text.rfind(|c: char| c.is_ascii_digit());
            let bumped = digit.map(|at| {
                format!("{}{}{}", &text[..at], (text.as_bytes()[at] - b'0' + 1) % 10, &text[at + 1..])
            });
            [Some(format!("{text}x")), bumped]
                .into_iter()
                .flatten()
                .map(Value::from)
                .chain([Value::Null])
                .collect()
        }
        Value::Array(_) | Value::Object(_) => vec![],
    }
}

#[test]
fn an_edit_changes_the_verdict_or_is_listed_as_unsigned() {
    let mut formats = std::collections::BTreeSet::new();
    for case in cases()
        .iter()
        .filter(|case| case.bytes.len() < 12_000 || case.file.ends_with("execution-rewritten.json"))
    {
        let (text, is_lines) = (decode(&case.bytes), case.file.ends_with(".jsonl"));
        let parsed = match is_lines {
            true => text.lines().map(serde_json::from_str::<Value>).collect(),
            false => serde_json::from_str::<Value>(&text),
        };
        let (report, Ok(document)) = (case.report(), parsed) else { continue };
        if report.verdict <= Verdict::Unreadable {
            continue;
        }
        formats.extend(report.format);
        // A HAR file's header is a message in base64, whose own values the report lists.
        let is_message = |pointer: &str| case.file.ends_with(".har") && pointer.ends_with("/value");
        for pointer in
            pointers(&document).iter().filter(|it| !covers(&report.unsigned, it) && !is_message(it))
        {
            // Without one of its tokens, a bundle of AP2's is a smaller proof that is just as genuine.
            let is_removal =
                |edit: &Value| edit.is_null() && report.format.is_some_and(|it| it.starts_with("ap2"));
            for edit in edits(document.pointer(pointer).unwrap()).into_iter().filter(|it| !is_removal(it)) {
                let verdict = verify(&case.verifier, &with(&document, pointer, Some(edit.clone()))).verdict;
                assert_ne!(verdict, report.verdict, "{}: {pointer} became {edit}", case.file);
            }
        }
    }
    assert_eq!(formats.len(), 13, "{formats:?}");
}

#[test]
fn an_added_member_changes_the_verdict_or_is_listed_as_unsigned() {
    for case in cases().iter().filter(|case| case.bytes.len() < 10_000 && case.report().verdict.is_sound()) {
        let Ok(document) = serde_json::from_slice::<Value>(&case.bytes) else { continue };
        for object in pointers(&document)
            .into_iter()
            .chain([String::new()])
            .filter(|it| document.pointer(it).unwrap().is_object())
        {
            let pointer = format!("{object}/added");
            let report = verify(&case.verifier, &with(&document, &pointer, Some(json!("x"))));
            assert!(
                !report.verdict.is_sound() || covers(&report.unsigned, &pointer),
                "{}: {pointer}",
                case.file
            );
        }
    }
}

#[test]
fn no_changed_added_or_removed_value_of_our_capsules_stays_verified() {
    let verifier = expecting(&support::text("samples/sample-key.txt"), &[]);
    for name in ["allowed", "denied", "settled"] {
        let capsule = support::json(&format!("samples/{name}.json"));
        let report = verify(&verifier, &capsule);
        assert_eq!((report.verdict, report.unsigned.len()), (Verdict::Verified, 0));
        for pointer in pointers(&capsule) {
            let value = capsule.pointer(&pointer).unwrap();
            let respelt =
                value.as_str().map(|text| json!(text.to_uppercase())).filter(|upper| upper != value);
            let mut copies: Vec<Value> = edits(value)
                .into_iter()
                .chain(respelt)
                .map(Some)
                .chain([None])
                .map(|it| with(&capsule, &pointer, it))
                .collect();
            for optional in ["added", "deny_code", "checkpoint", "expires_at"]
                .iter()
                .filter(|name| value.is_object() && value.get(name).is_none())
            {
                copies.push(with(&capsule, &format!("{pointer}/{optional}"), Some(Value::Null)));
            }
            for copy in copies {
                assert!(!verify(&verifier, &copy).verdict.is_sound(), "{name}: {pointer}");
            }
        }
    }
}
