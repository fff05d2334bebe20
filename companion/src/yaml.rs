//! Policies in YAML. The verifier reads JSON alone, so they are converted here.

use std::{borrow::Cow, collections::BTreeMap};

use anyhow::{Result, anyhow, bail};
use capsule_verifier::{Source, text::clip};
use serde::{Deserialize, Serialize};

/// Read as text whatever they look like, so that `1.50` keeps its zero and `0xa1…` is no number.
type Entries = Option<Vec<BTreeMap<String, Option<String>>>>;

/// Just enough of a policy's shape to type YAML's scalars. The verifier checks the rest.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Policy {
    version: u32,
    policy_id: String,
    description: Option<String>,
    default_decision: String,
    agents: Entries,
    budgets: Entries,
    providers: Entries,
    recipients: Entries,
    rules: Entries,
    emergency: Option<Emergency>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Emergency {
    #[serde(default)]
    freeze_all: bool,
    paused_agents: Option<Vec<String>>,
}

pub fn is_yaml(source: &Source<'_>) -> bool {
    source.text().split(['\n', '\r']).any(|line| line.trim_start().starts_with("policy_id"))
}

pub fn policy_as_json<'a>(source: &Source<'a>) -> Result<Cow<'a, str>> {
    let text = source.faithful_text()?;
    if !is_yaml(source) {
        return Ok(text.into());
    }
    let policy: Policy = serde_saphyr::from_str(text).map_err(|error| {
        let line = error.location().and_then(|at| text.lines().nth((at.line() as usize).checked_sub(1)?));
        let quoted = line.map(|line| format!(": `{}`", clip(line.trim(), 120))).unwrap_or_default();
        anyhow!("{}{quoted}", error.without_snippet())
    })?;
    let mut members = policy.budgets.iter().flatten().flat_map(BTreeMap::keys);
    if let Some(digits) = members.find(|name| name.starts_with(|first: char| first.is_ascii_digit())) {
        bail!("the comma before {digits} cuts a budget's amount short. Write an amount as 1000 or 12.50");
    }
    Ok(serde_json::to_string(&policy)?.into())
}
