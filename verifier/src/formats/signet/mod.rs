//! Signet's receipts (versions 1 to 4) and audit logs.

mod delegation;
mod receipt;
mod shape;

use self::receipt::Checker;
use super::{
    CheckLog, Context, Format, Outcome,
    receipts::{BROKEN_LINK, CHAIN, Placed, count_distinct, findings, unfollowed_link},
};
use crate::{
    Unreadable,
    check::{Fact, Fault, Rule},
    crypto::Sha256,
    json::{Json, object},
    report::Findings,
    text::count,
};

const HEAD_CUT: Rule = Rule(
    "chain.head_cut",
    "The log does not start at its first line. If it is one day of several, join the days' files in name order.",
);

pub(super) struct Signet;

impl Format for Signet {
    fn document(&self, json: &Json<'_>, context: &Context<'_>) -> Option<Outcome> {
        if is_log_line(json) {
            return Some(Ok(findings("signet.audit_log", || check_log(&[Placed::alone(json)], context))));
        }
        let has_party = json.get("signer").is_some() || json.get("agent_receipt").is_some();
        match json.at("/v").as_u64().filter(|_| has_party && is_signed(json))? {
            version @ 5.. => Some(Err(Unreadable::NewerVersion(format!("Signet receipt {version}")))),
            _ => Some(Ok(findings("signet.receipt", || check_receipt(&Placed::alone(json), context)))),
        }
    }

    fn log_starting_with(&self, first: &Json<'_>) -> Option<CheckLog> {
        let check: CheckLog =
            |lines, context| Ok(findings("signet.audit_log", || check_log(&Placed::all("", lines), context)));
        is_log_line(first).then_some(check)
    }
}

fn is_signed(json: &Json<'_>) -> bool {
    json.text("/sig").is_some_and(|signature| signature.starts_with("ed25519:"))
}

fn is_log_line(json: &Json<'_>) -> bool {
    ["receipt", "prev_hash", "record_hash"].iter().all(|name| json.get(name).is_some())
}

fn check_receipt(receipt: &Placed<'_>, context: &Context<'_>) -> Result<Findings, Fault> {
    receipt.require_unique_members()?;
    let mut checker = Checker::new(context.trust, false);
    // Only what is signed is described.
    let signed = checker.check(receipt)?;
    let signed = Placed::alone(&signed);
    let call = if signed.json.get("agent_receipt").is_some() {
        signed.child("/agent_receipt")
    } else {
        signed.child("")
    };
    let time = call.shown(if call.json.get("ts").is_some() { "/ts" } else { "/ts_request" });
    let [agent, tool, target] =
        ["/signer/name", "/action/tool", "/action/target"].map(|pointer| call.shown(pointer));
    let of_call = [
        ("Agent", "/signer/name"),
        ("Tool", "/action/tool"),
        ("Target", "/action/target"),
        ("Policy's decision", "/policy/decision"),
        ("Authority's decision", "/authz_decision/decision"),
        ("Decision expires", "/authz_decision/expires_at"),
        ("Expires", "/exp"),
    ];
    let of_answer = [("Server", "/server/name"), ("Outcome", "/response/outcome/status")];
    let mut facts = [Fact::pick(call.json, &of_call), Fact::pick(signed.json, &of_answer)].concat();
    facts.push(Fact::new("Parameters", &call.json.at("/action/params").canonical()));
    let claim = Some(format!("the agent {agent} called the tool {tool} on {target} at {time}"));
    Ok(checker.complete(Findings { claim, facts, ..Findings::default() }))
}

fn check_log(lines: &[Placed<'_>], context: &Context<'_>) -> Result<Findings, Fault> {
    let mut checker = Checker::new(context.trust, true);
    let (mut links, mut previous, mut violations) = (Ok(()), Sha256::default().prefixed(), 0);
    for (index, line) in lines.iter().enumerate() {
        line.require_unique_members()?;
        let (receipt, named, recorded) =
            (line.child("/receipt"), line.text("/prev_hash")?, line.text("/record_hash")?);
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
            checker.check(&receipt)?;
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
    let signed = lines.iter().map(|line| line.json.at("/receipt")).filter(|receipt| is_signed(receipt));
    let calls = count_distinct(signed.filter_map(|receipt| receipt.text("/sig")), &mut notes);
    // A line that stands among other proofs is cut from its log, which is no fault of its own.
    let is_cut = links.as_ref().is_err_and(|fault| fault.0.code == HEAD_CUT.0);
    let unfollowed = lines
        .first()
        .filter(|_| is_cut)
        .and_then(|line| unfollowed_link(line.json.at("/prev_hash"), context).pop());
    Ok(checker.complete(Findings {
        checks: vec![
            unfollowed
                .unwrap_or_else(|| CHAIN.judged(links, "Each line's hash follows from the line before it.")),
        ],
        claim: Some(format!("agents made the {} in this log", count(calls, "tool call"))),
        notes,
        ..Findings::default()
    }))
}

fn is_encrypted(action: &Json<'_>) -> bool {
    action.get("params_encrypted").is_some() && action.get("params").is_none()
}
