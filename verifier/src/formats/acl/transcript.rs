//! The negotiation: EIP-712 signatures on the proposal for this task.

use crate::{
    check::{Check, Fault, Kind, Rule},
    crypto::ethereum::{
        Field, Word, eip712_digest, eip712_domain, eip712_struct, from_0x, keccak, recover_packed, to_0x,
    },
    formats::{Context, receipts::Placed},
    json::{Json, object},
    text::count,
};

const PROPOSALS: Kind = Kind { id: "proposal_signatures", title: "Proposal signatures" };
const OUTSIDER: Rule = Rule(
    "acl.signer_not_a_party",
    "A proposal was accepted by someone who is neither its client nor its provider.",
);
const OTHER_JOB: Rule = Rule(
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

/// No check without a transcript that holds an acceptance.
pub(super) fn check(
    bundle: &Placed<'_>,
    task: Option<&Json<'_>>,
    deliverable: Option<&Json<'_>>,
    context: &Context<'_>,
    notes: &mut Vec<String>,
) -> Option<Check> {
    let (hash, provider) =
        (task.map(task_hash), deliverable.map(|it| it.text("/provider").and_then(from_0x::<20>)));
    let is_for_this_job = |accepted: &Placed<'_>| {
        hash.is_none_or(|hash| accepted.json.text("/proposal/taskSpecHash").and_then(from_0x) == Some(hash))
            && provider
                .is_none_or(|provider| accepted.json.text("/proposal/provider").and_then(from_0x) == provider)
    };
    let transcripts =
        context.supplied(is_transcript, |it| hash.is_some() && acceptances(it).iter().any(is_for_this_job));
    let accepted: Vec<Placed<'_>> = transcripts.iter().flat_map(|file| acceptances(&file.json)).collect();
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
    let agreed = accepted.iter().rfind(|it| is_for_this_job(it));
    let result = (transcripts.iter())
        .try_for_each(|file| {
            super::require_unambiguous(&Placed { path: "/transcript".into(), json: &file.json })
        })
        .and_then(|()| accepted.iter().try_for_each(|it| require_signed(it, bundle)))
        .and_then(|()| {
            OTHER_JOB.require(agreed.is_some(), "/transcript/entries", "a proposal for this job", "none")
        });
    let check = PROPOSALS.judged(
        result,
        &format!("{} signed by a party to the proposal.", count(accepted.len(), "acceptance")),
    );
    let terms = [
        ("Client", "/proposal/client"),
        ("Provider", "/proposal/provider"),
        ("Amount, in token units", "/proposal/amount"),
    ];
    Some(agreed.into_iter().fold(check, |check, it| {
        terms.iter().fold(check, |check, (label, at)| check.with(label, &it.shown(at)))
    }))
}

fn require_signed(accepted: &Placed<'_>, bundle: &Placed<'_>) -> Result<(), Fault> {
    // Messages do not carry their domain, so it is the bundle's.
    let domain = eip712_domain(&object! {
        "name": "ACL JobProposal",
        "version": "1",
        "chainId": bundle.json.at("/chainId").clone(),
        "verifyingContract": bundle.json.at("/commerceContract").clone(),
    })?;
    let proposal = accepted.child("/proposal");
    let content = eip712_struct("JobProposal", &PROPOSAL, proposal.json)
        .map_err(|error| error.under(&proposal.path))?;
    let address = |pointer| accepted.read(pointer, "an address", |it| from_0x::<20>(it.as_str()?));
    let (signer, signature) = (address("/signer")?, accepted.text("/signature")?);
    if recover_packed(&eip712_digest(&domain, &content), signature) != Some(signer) {
        let path = accepted.pointer("/signature");
        return Err(Fault::bad_signature(
            "signature.invalid",
            &path,
            "a proposal",
            &to_0x(&signer),
            signature,
        ));
    }
    let is_party = [address("/proposal/client")?, address("/proposal/provider")?].contains(&signer);
    OUTSIDER.require(is_party, &accepted.pointer("/signer"), "the client or the provider", &to_0x(&signer))
}
