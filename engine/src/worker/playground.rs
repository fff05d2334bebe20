//! Decides the playground's request under a throwaway key, as `capsule emit` would.

use capsule_messages::{Draft, proof::Issued};
use capsule_verifier::{
    KnownSigners, Report, Source, Time, Trust, Verifier,
    internals::Outline,
    issue::{Answer, Case, Head, IssueError, Issuer, Moment, Policy, Reply, Request, Tally},
};

pub fn issue(draft: &Draft) -> Issued {
    match Policy::parse(&draft.policy) {
        Ok(policy) => decide(draft, policy).unwrap_or_else(|error| Issued::BadRequest(error.to_string())),
        Err(error) => Issued::BadPolicy(error.to_string()),
    }
}

fn decide(draft: &Draft, policy: Policy) -> Result<Issued, IssueError> {
    let moment =
        Moment { now: Time::from_unix_millis(draft.unix_millis).unwrap_or_default(), random: draft.random };
    let case = Case::new(Request::parse(&draft.request, &moment)?, policy, &moment);
    let issuer = Issuer::from_seed(&draft.seed);
    let reply = draft
        .is_approved
        .map(|is_approved| if is_approved { Reply::ApproveOverBudget } else { Reply::Reject });
    let answer = reply.map(|reply| Answer { reply, by: "the playground's user", reason: None });
    let decided = issuer.writer(moment, Head::new("playground"))?.decide(&case, answer, &Tally::default())?;
    let Some((text, _)) = decided.capsule else { return Ok(Issued::WaitsForPerson) };

    let mut known = KnownSigners::default();
    known
        .add("the playground's throwaway key", issuer.key())
        .map_err(|error| IssueError::Unsound(error.to_string()))?;
    let verifier = Verifier::new(Trust { known, ..Trust::default() }, vec![]);
    let (_, outline): (Report, Outline) = verifier.check(&Source::from_text("playground.json", &text), &[]);
    Ok(Issued::Capsule { text, key: issuer.key().to_string(), outline })
}
