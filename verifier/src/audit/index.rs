//! `proofs/index.json`: what a publisher says of the proofs on its site. `capsule publish` writes it, and the page
//! reads it.

use serde::{Deserialize, Serialize};

use super::{Row, StatementResult, Total, Weight};
use crate::{Decision, Time, Verdict, json::Json, text::count};

/// The list of a site's proofs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Index {
    pub format: String,
    pub issuer: Option<String>,
    /// The site's own web address.
    pub address: Option<String>,
    pub total: Option<Total>,
    /// The audit's errors, in words.
    pub errors: Vec<String>,
    /// Each one's `file` is its id.
    pub statements: Vec<StatementResult>,
    /// The newest first.
    pub proofs: Vec<IndexRow>,
}

/// One capsule of a site.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs, reason = "they are as in an audit's row")]
pub struct IndexRow {
    pub id: String,
    pub verdict: Verdict,
    pub decision: Option<Decision>,
    /// The decision and what became of it, in a few words.
    pub outcome: Option<String>,
    pub time: Option<Time>,
    pub agent: Option<String>,
    pub amount_usd: Option<String>,
    pub payee: Option<String>,
    pub host: Option<String>,
    pub approver: Option<String>,
    /// Whether one of the audit's errors involves it.
    #[serde(default)]
    pub has_error: bool,
}

impl Index {
    /// Its `format`.
    pub const FORMAT: &str = "capsule.index.v1";

    /// `None` if the text is no such list. Totals that lack a member are left out: those count any token as paid.
    pub fn parse(text: &str) -> Option<Self> {
        let json = Json::parse(text).ok().filter(|json| json.text("/format") == Some(Self::FORMAT))?;
        let total = json.typed("/total").ok();
        Some(Self { total, ..json.without("total").typed("").ok()? })
    }

    /// Whose proofs they are.
    pub fn title(&self) -> String {
        self.issuer.as_ref().map_or("Published proofs".into(), |name| format!("Payment proofs of {name}"))
    }

    /// Its counts and totals.
    pub fn describe(&self) -> String {
        let proofs = count(self.proofs.len(), "proof");
        match &self.total {
            Some(total) => {
                format!("{proofs}: {} allowed, {} denied. {}", total.allows, total.denials, total.describe())
            }
            None => format!("{proofs}."),
        }
    }
}

impl IndexRow {
    /// "0.25 USD to data.example.com: allowed, paid".
    pub fn headline(&self) -> String {
        let outcome =
            self.outcome.as_deref().or(self.decision.map(Decision::past_tense)).unwrap_or("unreadable");
        let caveat = match self.verdict {
            _ if self.has_error => " (contradicts another proof)",
            Verdict::Verified => "",
            Verdict::Intact => " (signer unconfirmed)",
            Verdict::Incomplete => " (not verified)",
            Verdict::Failed | Verdict::Unreadable => " (fails its check)",
        };
        let to = self.host.as_deref().or(self.payee.as_deref()).unwrap_or_default();
        format!("{} USD to {to}: {outcome}{caveat}", self.amount_usd.as_deref().unwrap_or("?"))
    }

    /// When, who asked, who approved, and the payee's address.
    pub fn details(&self) -> String {
        let parts = [
            self.time.map(Time::readable),
            self.agent.clone(),
            self.approver.as_ref().map(|name| format!("approved by {name}")),
            self.payee.clone().filter(|_| self.host.is_some() && self.host != self.payee),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }
}

impl From<&Row> for IndexRow {
    fn from(row: &Row) -> Self {
        Self {
            id: row.file.clone(),
            verdict: row.verdict,
            decision: row.decision,
            outcome: row.outcome(),
            time: row.time,
            agent: row.agent.clone(),
            amount_usd: row.amount_usd.clone(),
            payee: row.payee.clone(),
            host: row.host.clone(),
            approver: row.approver.clone(),
            has_error: row.weight == Some(Weight::Error),
        }
    }
}
