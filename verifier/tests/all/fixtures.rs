//! Each fixture gets the verdict that its `expected.json` states.

use capsule_verifier::{Status, Verdict};
use serde_json::json;

use crate::support::{cases, covers};

#[test]
fn every_fixture_gets_its_verdict() {
    let cases = cases();
    assert!(cases.len() > 190);
    for case in cases {
        let (report, wanted) = (case.report(), &case.expected);
        let verdict = json!(report.verdict);
        let about = format!("{} ({}): {}", case.file, wanted["why"], report.reason);
        assert!(
            wanted["verdict"] == verdict
                || wanted["verdict"].as_array().is_some_and(|any| any.contains(&verdict)),
            "{about}"
        );
        if let Some(id) = wanted["fails"].as_str() {
            assert!(
                report.checks.iter().any(|check| check.id == id && check.status == Status::Failed),
                "{about}"
            );
        }
        for pointer in wanted["unsigned"].as_array().into_iter().flatten() {
            assert!(covers(&report.unsigned, pointer.as_str().unwrap()), "{about}");
        }
    }
}

#[test]
fn every_failure_says_what_where_and_why() {
    for report in cases().iter().map(|case| case.report()).filter(|report| report.verdict == Verdict::Failed)
    {
        for check in report.checks.iter().filter(|check| check.status == Status::Failed) {
            let fault = check.fault().unwrap();
            assert!(check.detail.ends_with('.') && fault.expected != fault.found, "{check:?}");
        }
        assert!(report.summary.iter().all(|summary| summary.sentence.starts_with("The file claims")));
    }
}
