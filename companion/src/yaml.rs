//! Policies in YAML. The verifier reads JSON alone, so they are converted here.

use std::{borrow::Cow, collections::BTreeMap};

use anyhow::{Result, anyhow};
use capsule_verifier::Source;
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
    freeze_all: Option<bool>,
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
    let policy: Policy =
        serde_saphyr::from_str(text).map_err(|error| anyhow!("{}", error.without_snippet()))?;
    Ok(serde_json::to_string(&policy)?.into())
}
