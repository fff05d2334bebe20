//! A rule's expression. One that the issuer's check accepts must also decide.
#![no_main]

use capsule_verifier::{
    Time,
    internals::Json,
    issue::{Case, Head, Issuer, Moment, Policy, Request, STARTER_POLICY, STARTER_REQUEST, Tally},
};

libfuzzer_sys::fuzz_target!(|when: &str| {
    let mut policy = Json::parse(STARTER_POLICY).unwrap();
    *policy.at_mut("/rules/0/when").unwrap() = when.into();
    let (text, moment) =
        (policy.canonical(), Moment { now: Time::from_unix_seconds(0).unwrap(), random: [0; 16] });
    let case = Case::new(
        Request::parse(STARTER_REQUEST, &moment).unwrap(),
        Policy::parse_accepted(&text).unwrap(),
        &moment,
    );
    case.trace();
    let issuer = Issuer::from_seed(&[1; 32]);
    let decided = issuer.writer(moment, Head::new("fuzz")).unwrap().decide(&case, None, &Tally::default());
    assert!(decided.is_ok() || Policy::parse(&text).is_err());
});
