//! The negotiation: EIP-712 signatures on the proposal for this task.

use super::model::{Acceptance, Deliverable, require_unambiguous};
use crate::{
    check::{Check, CheckName, Fault, Requirement},
    crypto::ethereum::{Word, keccak, recover_packed},
    formats::{
        Context, PartKind, WhenSeveral,
        eip712::{self, Field},
        placed::Placed,
    },
    json::{Json, object},
    text::count,
};

/// Two jobs may have one task.
pub(super) const KIND: PartKind =
    PartKind { name: "an ACL job's negotiation transcript", when_several: WhenSeveral::Neither };
const PROPOSALS: CheckName = CheckName::new("proposal_signatures", "Proposal signatures");
const OUTSIDER: Requirement = Requirement(
    "acl.signer_not_a_party",
    "A proposal was accepted by someone who is neither its client nor its provider.",
);
const OTHER_JOB: Requirement = Requirement(
    "acl.proposal_mismatch",
    "No accepted proposal in the transcript is for this task and this provider.",
);

pub(super) const PROPOSAL: [Field; 9] = [
    ("address", "client"),
    ("address", "provider"),
    ("address", "evaluator"),
    ("address", "paymentToken"),
    ("uint256", "amount"),
    ("address", "hook"),
    ("bytes32", "taskSpecHash"),
    ("uint64", "expiresAt"),
    ("bytes32", "nonce"),
];
/// The members of a task that the parties sign.
const TASK_MEMBERS: [&str; 10] = [
    "title",
    "objective",
    "requiredFormat",
    "deliveryType",
    "taskDomain",
    "createdAt",
    "acceptanceCriteria",
    "forbiddenClaims",
    "evaluationRubric",
    "extensions",
];

pub(super) fn is_transcript(json: &Json<'_>) -> bool {
    json.text("/protocol") == Some("acl.axl.transcript")
}

pub(super) fn task_hash(task: &Json<'_>) -> Word {
    let mut signed = Json::Object(
        TASK_MEMBERS.map(|name| (name.into(), task.get(name).cloned().unwrap_or_default())).to_vec(),
    );
    if signed.at("/extensions").is_null() {
        signed.set("extensions", object! {});
    }
    keccak(&[&signed.canonical_bytes()])
}

fn acceptances<'a>(transcript: &'a Json<'a>) -> Vec<Placed<'a>> {
    let entries = Placed::all("/transcript/entries", transcript.at("/entries").items());
    entries
        .iter()
        .filter(|it| it.json.text("/message/type") == Some("ACCEPT"))
        .map(|it| it.child("/message/payload"))
        .collect()
}

/// The hashes of the tasks that it accepts proposals for.
pub(super) fn accepted_tasks(transcript: &Json<'_>) -> Vec<Word> {
    acceptances(transcript)
        .iter()
        .filter_map(|it| Some(it.model::<Acceptance<'_>>().ok()?.proposal.task_spec_hash.0))
        .collect()
}

/// No check without a transcript that holds an acceptance.
pub(super) fn check(
    bundle: &Json<'_>,
    task: Option<&Json<'_>>,
    deliverable: Option<&Json<'_>>,
    context: &Context<'_>,
    notes: &mut Vec<String>,
) -> Option<Check> {
    let hash = task.map(task_hash);
    let provider = deliverable.map(|it| it.typed::<Deliverable<'_>>("").ok().and_then(|it| it.provider.0));
    let is_for_this_job = |Acceptance { proposal, .. }: &Acceptance<'_>| {
        hash.is_none_or(|hash| proposal.task_spec_hash.0 == hash)
            && provider.is_none_or(|provider| provider == Some(proposal.provider))
    };
    let accepted: Vec<Placed<'_>> = context.parts_of(KIND).flat_map(|file| acceptances(&file.json)).collect();
    if accepted.is_empty() {
        notes.push("No transcript with an accepted proposal was supplied, so the price and the parties are not shown.".into());
        return None;
    }
    notes.push(
        "The root does not cover the transcript. Only its acceptances are signed, they name no job, and nothing \
         confirms whose addresses signed them."
            .into(),
    );
    if task.is_some_and(|task| !Placed::alone(task).members_but(&TASK_MEMBERS).is_empty()) {
        notes.push("The task has members that the parties' signatures do not cover.".into());
    }
    let agreed = accepted.iter().filter_map(|it| it.model().ok()).rfind(is_for_this_job);
    let result = (context.parts_of(KIND))
        .try_for_each(|file| require_unambiguous(&Placed { path: "/transcript".into(), json: &file.json }))
        .and_then(|()| accepted.iter().try_for_each(|it| require_signed(it, bundle)))
        .and_then(|()| {
            OTHER_JOB.require(agreed.is_some(), "/transcript/entries", "a proposal for this job", "none")
        });
    let check = PROPOSALS.judged(
        result,
        &format!("{} signed by a party to the proposal.", count(accepted.len(), "acceptance")),
    );
    let Some(Acceptance { proposal, .. }) = agreed else { return Some(check) };
    let check =
        check.with("Client", &proposal.client.to_string()).with("Provider", &proposal.provider.to_string());
    Some(check.with("Amount, in token units", &proposal.amount.to_string()))
}

fn require_signed(placed: &Placed<'_>, bundle: &Json<'_>) -> Result<(), Fault> {
    // Messages do not carry their domain, so it is the bundle's.
    let domain = eip712::domain_hash(&object! {
        "name": "ACL JobProposal",
        "version": "1",
        "chainId": bundle.at("/chainId").clone(),
        "verifyingContract": bundle.at("/commerceContract").clone(),
    })?;
    let signed = placed.child("/proposal");
    let content = eip712::struct_hash("JobProposal", &PROPOSAL, signed.json)
        .map_err(|error| error.under(&signed.path))?;
    let Acceptance { signer, signature, proposal } = placed.model()?;
    if recover_packed(&eip712::digest(&domain, &content), signature) != Some(signer) {
        return Err(Fault::bad_signature(
            "signature.invalid",
            &placed.pointer("/signature"),
            "a proposal",
            &signer.to_string(),
            signature,
        ));
    }
    let is_party = [proposal.client, proposal.provider].contains(&signer);
    OUTSIDER.require(is_party, &placed.pointer("/signer"), "the client or the provider", &signer.to_string())
}
