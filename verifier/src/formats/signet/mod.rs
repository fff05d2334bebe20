//! Signet's receipts (versions 1 to 4) and audit logs.

mod delegation;
mod model;
mod receipt;
mod shape;

use self::{
    model::LogLine,
    receipt::{Checker, Receipt},
};
use super::{
    Content, Context, Format,
    chain::{BROKEN_LINK, CHAIN, count_distinct, unfollowed_link},
    evidence::{CheckedClaim, Claim, Evidence},
    placed::Placed,
};
use crate::{
    check::{Fact, Fault, Requirement},
    crypto::Sha256,
    json::{Json, object},
    source::Unreadable,
    text::{clip, count},
};

const HEAD_CUT: Requirement = Requirement(
    "chain.head_cut",
    "The log does not start at its first line. If it is one day of several, join the days' files in name order.",
);

pub(super) struct Signet;

impl Format for Signet {
    fn recognises(&self, content: &Content<'_>) -> bool {
        matches!(content, Content::Document(json) if is_log_line(json) || receipt_version(json).is_some())
    }

    fn is_log_entry(&self, entry: &Json<'_>) -> bool {
        is_log_line(entry)
    }

    fn verify<'t>(
        &self,
        content: &'t Content<'t>,
        context: &Context<'t>,
    ) -> Result<Evidence<'t>, Unreadable> {
        let log =
            |lines: &[Placed<'_>]| Ok(Evidence::of_claim("signet.audit_log", check_log(lines, context)));
        let Content::Document(json) = content else { return log(&Placed::all("", content.entries())) };
        match receipt_version(json) {
            _ if is_log_line(json) => log(&[Placed::alone(json)]),
            Some(version @ 5..) => Err(Unreadable::NewerVersion(format!("Signet receipt {version}"))),
            _ => Ok(Evidence::of_claim("signet.receipt", check_receipt(&Placed::alone(json), context))),
        }
    }
}

fn receipt_version(json: &Json<'_>) -> Option<u64> {
    let has_party = json.get("signer").is_some() || json.get("agent_receipt").is_some();
    json.at("/v").as_u64().filter(|_| has_party && is_signed(json))
}

fn is_signed(json: &Json<'_>) -> bool {
    json.text("/sig").is_some_and(|signature| signature.starts_with("ed25519:"))
}

fn is_log_line(json: &Json<'_>) -> bool {
    ["receipt", "prev_hash", "record_hash"].iter().all(|name| json.get(name).is_some())
}

fn check_receipt(placed: &Placed<'_>, context: &Context<'_>) -> Result<CheckedClaim, Fault> {
    placed.require_unique_members()?;
    let mut checker = Checker::new(context.trust, false);
    let Receipt { call, answer, params, .. } = checker.check(placed)?;
    let response = answer.as_ref().map_or(&call.response, |answer| &answer.response);
    let facts = Fact::present([
        ("Agent", call.signer.name.value()),
        ("Acting for", call.signer.acting_for.value()),
        ("Tool", Some(&call.action.tool)),
        ("Target", Some(&call.action.target)),
        ("Policy's decision", call.policy.decision.value()),
        ("Authority's decision", call.authz_decision.decision.value()),
        ("Decision expires", call.authz_decision.expires_at.value()),
        ("Expires", call.exp.value()),
        ("Server", answer.as_ref().and_then(|answer| answer.server.name.value())),
        ("Outcome", response.outcome.status.value()),
        ("Parameters", Some(&params.canonical())),
    ]);
    let tool = clip(&call.action.tool, 80);
    let target = clip(&call.action.target, 80);
    let clause = format!(
        "the agent {} called the tool {tool} on {target} at {}",
        call.signer.name,
        call.ts.or(&call.ts_request)
    );
    Ok(checker.complete(vec![], Claim { clause, facts, ..Claim::default() }))
}

fn check_log(lines: &[Placed<'_>], context: &Context<'_>) -> Result<CheckedClaim, Fault> {
    let mut signatures = vec![];
    let mut checker = Checker::new(context.trust, true);
    let mut links = Ok(());
    let mut previous = Sha256::default().prefixed();
    let mut violations = 0;
    for (index, line) in lines.iter().enumerate() {
        line.require_unique_members()?;
        let receipt = line.child("/receipt");
        let LogLine { prev_hash: named, record_hash: recorded } = line.model()?;
        let computed = object! { "prev_hash": named, "receipt": receipt.json.clone() }.hash().prefixed();
        links = links
            .and_then(|()| {
                (if index == 0 { HEAD_CUT } else { BROKEN_LINK }).same(
                    &line.pointer("/prev_hash"),
                    &previous,
                    named,
                )
            })
            .and_then(|()| BROKEN_LINK.same(&line.pointer("/record_hash"), &computed, recorded));
        previous = computed;
        checker.unsigned.extend(line.members_but(&["receipt"]));
        if receipt.json.text("/type") == Some("policy_violation") && !is_signed(receipt.json) {
            checker.unsigned.push(receipt.path);
            violations += 1;
        } else if ["/action", "/agent_receipt/action"]
            .iter()
            .any(|action| is_encrypted(receipt.json.at(action)))
        {
            checker.signatures.lack("A line's parameters are encrypted, so its signature cannot be checked. Ask for a decrypted log.");
        } else {
            signatures.push(checker.check(&receipt)?.signature);
        }
    }
    let mut notes = vec![
        "The links are not signed: any line, and the end, could have been removed or moved without a trace."
            .into(),
    ];
    if violations > 0 {
        notes.push(format!(
            "{} of policy violations: these are never signed, so anyone could have written them.",
            count(violations, "line")
        ));
    }
    let clause = format!(
        "agents made the {} in this log",
        count(count_distinct(&signatures, &mut notes), "tool call")
    );
    // A line that stands among other proofs is cut from its log, which is no fault of its own.
    let is_cut = links.as_ref().is_err_and(|fault| fault.code == HEAD_CUT.0);
    let chain = unfollowed_link(is_cut, context)
        .unwrap_or_else(|| CHAIN.judged(links, "Each line's hash follows from the line before it."));
    Ok(checker.complete(vec![chain], Claim { clause, notes, ..Claim::default() }))
}

fn is_encrypted(action: &Json<'_>) -> bool {
    action.get("params_encrypted").is_some() && action.get("params").is_none()
}
