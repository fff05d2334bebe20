//! Edit a policy and a request, and get a real capsule under a throwaway key.

use capsule_verifier::{
    Decision,
    issue::{Answer, Case, Head, Issuer, Moment, Policy, Request, STARTER_POLICY, STARTER_REQUEST, Spending},
};
use leptos::prelude::*;

use super::parts::{alert, all, button, disclosure, field, live, node, plain, text};
use crate::{
    host,
    proof::{Demo, Proof},
    reading::Loaded,
    state::{App, Subject},
};

pub fn view(app: App) -> AnyView {
    let (policy, request) =
        (RwSignal::new(STARTER_POLICY.to_owned()), RwSignal::new(STARTER_REQUEST.to_owned()));
    let (problem, is_referred) = (RwSignal::new(String::new()), RwSignal::new(false));
    let decide = move |approved: Option<bool>| {
        let made = issue(app, &policy.read_untracked(), &request.read_untracked(), approved);
        is_referred.set(matches!(made, Ok(None)));
        problem.set(made.as_ref().err().cloned().unwrap_or_default());
        if let Ok(Some(proof)) = made {
            app.begin();
            app.show(Subject::One(proof.into()), vec![]);
        }
    };
    let answers = live(move || {
        let buttons = [("Approve", true), ("Reject", false)]
            .map(|(label, answer)| button("", label, move || decide(Some(answer))));
        all(is_referred
            .get()
            .then(|| all([text("span", "", "The policy asks a person: you."), all(buttons)])))
    });
    let content = [
        text(
            "p",
            "lead",
            "The capsule is real. Its key is made here and then thrown away, and nothing is paid.",
        ),
        node("div", "columns", [field("Policy", "textarea", policy), field("Request", "textarea", request)]),
        node("div", "actions", [button("primary", "Make a capsule", move || decide(None)), answers]),
        alert("problem", move || problem.get()),
    ];
    disclosure("card", false, plain("Playground: make a capsule"), all(content))
}

/// `None` while a person must decide.
fn issue(app: App, policy: &str, request: &str, approved: Option<bool>) -> Result<Option<Proof>, String> {
    let (mut seed, mut random) = ([0; 32], [0; 16]);
    app.host().random(&mut seed);
    app.host().random(&mut random);
    let moment = Moment { now: host::now().ok_or("The clock is out of range.")?, random };
    let policy = Policy::parse(policy).map_err(|error| format!("Policy: {error}"))?;
    let of_request = |error| format!("Request: {error}");
    let mut case = Case::new(Request::parse(request, &moment).map_err(of_request)?, policy, &moment);

    let issuer = Issuer::from_seed(&seed);
    let mut writer = issuer.writer(moment, Head::default());
    writer.receive(&mut case);
    let rule = |case: &Case| case.rule(moment.now, &Spending::new()).map_err(of_request);
    if rule(&case)?.decision == Decision::RequiresHuman {
        let Some(approved) = approved else { return Ok(None) };
        writer.answer(&mut case, Answer { approved, by: "the playground's user", reason: None });
    }
    let capsule = writer.decide(&case, &rule(&case)?).map_err(of_request)?;
    let (story, signer) = ("You made this capsule in the playground.", "the playground's throwaway key");
    let demo = Demo { label: "Playground", story, signer, keys: vec![issuer.key().into()], root: None };
    Ok(Some(Proof::new(Loaded::from_text("playground.json", &capsule), Some(demo))))
}
