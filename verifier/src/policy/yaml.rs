//! Policies in YAML. Hashes are over JSON, so they are converted first.

use std::{borrow::Cow, collections::BTreeMap};

use serde::{Deserialize, Serialize};
use serde_saphyr::{UserMessageFormatter, granit_parser::Parser};

use crate::{Unreadable, text::clip};

/// Read as text whatever they look like, so that `1.50` keeps its zero and `0xa1…` is no number.
type Entries = Option<Vec<BTreeMap<String, Option<String>>>>;

/// Just enough of a policy's shape to type YAML's scalars. The policy's own model checks the rest.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Written {
    version: u32,
    policy_id: String,
    description: Option<String>,
    default_decision: String,
    agents: Entries,
    budgets: Entries,
    providers: Entries,
    recipients: Entries,
    assets: Option<Vec<WrittenAsset>>,
    payers: Entries,
    rules: Entries,
    emergency: Option<WrittenEmergency>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct WrittenAsset {
    chain: String,
    symbol: String,
    contract: String,
    decimals: u32,
    usd: String,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct WrittenEmergency {
    #[serde(default)]
    freeze_all: bool,
    paused_agents: Option<Vec<String>>,
}

/// Text that is no YAML policy stays as it is.
pub(crate) fn as_json(text: &str) -> Result<Cow<'_, str>, Unreadable> {
    if !super::is_yaml(text) {
        return Ok(text.into());
    }
    let policy: Written = serde_saphyr::from_str(text).map_err(|error| {
        let line = error.location().and_then(|at| text.lines().nth((at.line() as usize).checked_sub(1)?));
        let quoted = line.map_or_default(|line| format!(": `{}`", clip(line.trim(), 120)));
        let problem = error.without_snippet().render_with_formatter(&UserMessageFormatter);
        Unreadable::BadYaml(format!("{problem}{quoted}"))
    })?;
    if let Some(line) = line_with_own_tag(text) {
        let problem = format!("YAML drops the ! in line {line}. To negate, write the word not");
        return Err(Unreadable::BadYaml(problem));
    }
    let mut members = policy.budgets.iter().flatten().flat_map(BTreeMap::keys);
    if let Some(digits) = members.find(|name| name.starts_with(|first: char| first.is_ascii_digit())) {
        let problem = format!(
            "the comma before {digits} cuts a budget's amount short. Write an amount as 1000 or 12.50"
        );
        return Err(Unreadable::BadYaml(problem));
    }
    Ok(serde_json::to_string(&policy).unwrap_or_default().into())
}

/// Any tag but YAML's own, which start with `!!`, is read as if it were not there.
fn line_with_own_tag(text: &str) -> Option<usize> {
    let mut events = Parser::new_from_str(text).map_while(Result::ok);
    let tagged = events.find(|(event, _)| event.tag().is_some_and(|tag| tag.core_suffix().is_none()));
    tagged.map(|(_, span)| span.start.line())
}
