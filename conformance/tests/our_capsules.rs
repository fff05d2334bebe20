//! The reference's strict mode passes what we emit, six of six.

use capsule_verifier::{
    Execution, ExecutionState, Time,
    issue::{
        Answer, Case, Head, Issuer, Moment, Policy, Reply, Request, STARTER_POLICY, STARTER_REQUEST, Tally,
    },
};
use sbo3l_core::passport::{StrictVerifyOpts, verify_capsule_strict};

fn assert_six_of_six(capsule: &str) {
    let report = verify_capsule_strict(&serde_json::from_str(capsule).unwrap(), &StrictVerifyOpts::default());
    assert!(report.is_fully_ok(), "{report:?}");
}

fn moment() -> Moment {
    Moment { now: Time::parse("2026-11-03T09:00:00.120Z").unwrap(), random: [7; 16] }
}

fn emit(issuer: &Issuer, change: (&str, &str), approved: Option<bool>) -> String {
    let request = Request::parse(&STARTER_REQUEST.replace(change.0, change.1), &moment()).unwrap();
    let case = Case::new(request, Policy::parse(STARTER_POLICY).unwrap(), &moment());
    let reply = approved.map(|approved| if approved { Reply::Approve } else { Reply::Reject });
    let answer = reply.map(|reply| Answer { reply, by: "Finance désk", reason: Some("a \"quote\"\n") });
    let mut writer = issuer.writer(moment(), Head::new("ledger")).unwrap();
    writer.decide(&case, answer, &Tally::default()).unwrap().capsule.unwrap().0
}

#[test]
fn allowed_denied_approved_and_rejected() {
    let issuer = Issuer::from_seed(&[1; 32]);
    for (change, approved) in [
        (("0.25", "0.001"), None),
        (("5a1e", "bad0"), None),
        (("research-agent", "stranger"), None),
        (("0.25", "9"), Some(true)),
        (("0.25", "9"), Some(false)),
        (("0.25", "99"), Some(true)),
    ] {
        assert_six_of_six(&emit(&issuer, change, approved));
    }
}

#[test]
fn executed_in_each_state() {
    let issuer = Issuer::from_seed(&[1; 32]);
    let allowed = emit(&issuer, ("0.25", "1"), None);
    for state in ExecutionState::ALL.into_iter().filter(|state| *state != ExecutionState::Confirmed) {
        for executor in ["keeperhub", "uniswap", "another"] {
            let reference = Some("job-1".into());
            let execution = Execution { state, executor: executor.into(), reference, ..Execution::default() };
            let mut head = Head::new("ledger");
            head.index = 2;
            assert_six_of_six(
                &issuer.writer(moment(), head).unwrap().record(&allowed, &execution).unwrap().0,
            );
        }
    }
    assert_six_of_six(include_str!("../../fixtures/samples/settled.json"));
}
