//! The policy, rule by rule, and the amount against each cap.

use capsule_verifier::internals::{CapUse, RuleResult, RuleTrace};
use leptos::prelude::*;

use crate::views::widgets::{Card, SomeOf, shown};

#[component]
pub fn Policy(rules: Vec<RuleTrace>, caps: Vec<CapUse>) -> impl IntoView {
    let total = rules.len();
    let draw = move |most: usize| {
        view! { <ol class="rules">{rules[..most].iter().map(|rule| view! { <Rule rule=rule.clone() /> }).collect_view()}</ol> }.into_any()
    };
    (total > 0 || !caps.is_empty()).then(|| {
        view! {
            <Card class="policy" title="The policy" lead="The first rule that matches decides. A payment that it allows must also stay within every cap.">
                <SomeOf total step=50 draw />
                {caps.into_iter().take(50).map(|cap| view! { <Cap cap /> }).collect_view()}
            </Card>
        }
    })
}

#[component]
fn Rule(rule: RuleTrace) -> impl IntoView {
    let value = |(path, value): &(String, String)| view! { <code class="value">{shown(&format!("{} = {value}", path.trim_start_matches("input.")))}</code> };
    view! {
        <li class:matched=rule.result == RuleResult::Matched class:failed=rule.result == RuleResult::Error>
            <p>
                <b>{shown(&rule.id)}</b>
                <span class="hint">{rule.effect.name().replace('_', " ")}</span>
                <span class="status">{rule.result.label()}</span>
            </p>
            <code class="when">{shown(&rule.when)}</code>
            {rule.values.iter().map(value).collect_view()}
        </li>
    }
}

#[component]
fn Cap(cap: CapUse) -> impl IntoView {
    view! {
        <div class="cap" class:failed=cap.exceeded>
            <p>{shown(&cap.sentence)}</p>
            <svg class="meter" viewBox="0 0 100 1" preserveAspectRatio="none" role="img" aria-label=format!("{}% of the cap", cap.percent)>
                <rect class="used" width=cap.percent.max(1).to_string() height="1" />
            </svg>
        </div>
    }
}
