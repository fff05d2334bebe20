//! The policy, rule by rule, and the amount against each cap.

use capsule_verifier::{CapUse, Explanation, RuleResult, RuleTrace};
use leptos::prelude::*;

use super::parts::{all, node, path, picture, section, some_of, text};

pub fn view(explanation: &Explanation) -> AnyView {
    let (rules, caps) = (explanation.rules.clone(), &explanation.caps);
    if rules.is_empty() && caps.is_empty() {
        return ().into_any();
    }
    let rules = some_of(rules.len(), 50, move |most| node("ol", "rules", rules[..most].iter().map(rule)));
    section(
        "card policy",
        "The policy",
        "The first rule that is true decides. An allow must then fit every cap.",
        [rules, all(caps.iter().take(50).map(cap))],
    )
}

fn rule(rule: &RuleTrace) -> AnyView {
    let class = match rule.result {
        RuleResult::Matched => "matched",
        RuleResult::Error => "failed",
        RuleResult::NotMatched | RuleResult::NotReached => "",
    };
    let head = [
        text("b", "", &rule.id),
        text("span", "hint", &rule.effect.name().replace('_', " ")),
        text("span", "status", rule.result.label()),
    ];
    let values = rule.values.iter().map(|(path, value)| {
        text("code", "value", &format!("{} = {value}", path.trim_start_matches("input.")))
    });
    node("li", class, [node("p", "", head), text("code", "when", &rule.when), all(values)])
}

fn cap(cap: &CapUse) -> AnyView {
    let used = path("used", format!("M0 0h{}v100H0z", u32::from(cap.percent.max(1)) * 10));
    let bar = picture("meter", format!("{}% of the cap", cap.percent), vec![used]);
    node("div", if cap.exceeded { "cap failed" } else { "cap" }, [text("p", "", &cap.sentence), bar])
}
