//! ACL job evidence: an attestation bundle, with its task, deliverable and negotiation transcript.

mod model;
mod storage;
mod transcript;
#[cfg(test)]
mod vectors;
mod verdict;

use self::model::{Bundle, Deliverable, OTHER_DOCUMENT, Task, require_unambiguous};
use super::{
    Content, Context, Format, Part, PartId, PartKind, Want, WhenSeveral,
    evidence::{CheckedClaim, Claim, Evidence},
    placed::Placed,
};
use crate::{
    check::{Check, CheckName, Fact, Fault, Requirement, SIGNER},
    crypto::{
        address::to_0x,
        ethereum::{Word, eip191_digest, recover_packed},
    },
    json::Json,
    key::Key,
    source::Unreadable,
    trust::SigningKey,
};

const TASK: PartKind = PartKind { name: "an ACL job's task", when_several: WhenSeveral::Any };
const DELIVERABLE: PartKind = PartKind { name: "an ACL job's deliverable", when_several: WhenSeveral::Any };

const TASK_ROOT: CheckName = CheckName::new("task_root", "Task");
const DELIVERABLE_ROOT: CheckName = CheckName::new("deliverable_root", "Deliverable");
const TEE_SIGNATURE: CheckName = CheckName::new("tee_signature", "TEE signature");
/// For ACL, the root is the trust.
const ROOT: CheckName = CheckName { title: "Root on chain", ..SIGNER };

const OTHER_ROOT: Requirement = Requirement(
    "acl.unexpected_root",
    "This is not the bundle whose root you gave: it was changed, or is another job's.",
);

pub(super) struct Acl;

impl Format for Acl {
    fn recognises(&self, content: &Content<'_>) -> bool {
        matches!(content, Content::Document(json) if json.get("teeSignature").is_some())
    }

    fn part_kind(&self, json: &Json<'_>) -> Option<PartKind> {
        let kinds = [
            (json.get("acceptanceCriteria").is_some(), TASK),
            (json.get("contentType").is_some() && json.get("taskSpecRoot").is_some(), DELIVERABLE),
            (transcript::is_transcript(json), transcript::KIND),
            (verdict::quoted_text(json).is_some(), verdict::RESPONSE_KIND),
        ];
        kinds.into_iter().find_map(|(is_of_kind, kind)| is_of_kind.then_some(kind))
    }

    fn part_ids(&self, part: &Part<'_>) -> Vec<PartId> {
        match part.kind {
            transcript::KIND => transcript::accepted_tasks(&part.json),
            verdict::RESPONSE_KIND => verdict::digests(part.bytes).into(),
            _ => storage::roots_of_copy(part.bytes, &part.json).into(),
        }
    }

    fn wants(&self, content: &Content<'_>, found: &[Part<'_>]) -> Vec<Want> {
        let Some(bundle) = content.entries().first().and_then(|json| json.typed::<Bundle<'_>>("").ok())
        else {
            return vec![];
        };
        let task = found.iter().find(|part| part.kind == TASK);
        vec![
            Want { kind: TASK, id: Some(bundle.task_spec_root.0), is_lacking: true },
            Want { kind: DELIVERABLE, id: Some(bundle.deliverable_root.0), is_lacking: true },
            Want {
                kind: verdict::RESPONSE_KIND,
                id: verdict::signed_digest(bundle.signed_text),
                is_lacking: true,
            },
            Want {
                kind: transcript::KIND,
                id: task.map(|task| transcript::task_hash(&task.json)),
                is_lacking: true,
            },
        ]
    }

    fn verify<'t>(
        &self,
        content: &'t Content<'t>,
        context: &Context<'t>,
    ) -> Result<Evidence<'t>, Unreadable> {
        let json = content.entries().first().ok_or(Unreadable::OtherJson)?;
        match json.at("/version").as_u64() {
            Some(version @ 2..) => Err(Unreadable::NewerVersion(format!("ACL bundle {version}"))),
            _ => Ok(Evidence::of_claim("acl.attestation_bundle", check(&Placed::alone(json), context))),
        }
    }
}

fn check(placed: &Placed<'_>, context: &Context<'_>) -> Result<CheckedClaim, Fault> {
    require_unambiguous(placed)?;
    let bundle: Bundle<'_> = placed.model()?;
    placed.require(bundle.version == 1, "/version", "1")?;
    let (tasks, deliverables): (Vec<_>, Vec<_>) =
        (context.parts_of(TASK).collect(), context.parts_of(DELIVERABLE).collect());

    let task = check_documents(TASK_ROOT, "task", &tasks, &bundle.task_spec_root.0, |_| Ok(()));
    let deliverable = check_documents(
        DELIVERABLE_ROOT,
        "deliverable",
        &deliverables,
        &bundle.deliverable_root.0,
        |document| {
            let deliverable: Deliverable<'_> = document.model()?;
            OTHER_DOCUMENT.same(
                "/deliverable/taskSpecRoot",
                &to_0x(&bundle.task_spec_root.0),
                &to_0x(&deliverable.task_spec_root.0),
            )?;
            OTHER_DOCUMENT.same("/deliverable/jobId", &bundle.job_id.to_string(), deliverable.job_id)
        },
    );
    let mut notes = vec![];
    let mut checks =
        vec![task, deliverable, check_tee_signature(&bundle), verdict::check_derived(&bundle, placed.json)];
    checks.extend(verdict::check_response(&bundle, context, &mut notes));
    let task = tasks.first().map(|task| &task.json);
    let deliverable = deliverables.first().map(|it| &it.json);
    let negotiation = transcript::check(placed.json, task, deliverable, context, &mut notes);
    let root = check_root(&bundle, placed.json, context);
    notes.push(
        "Not shown offline: that the job was funded or paid, that the signer is an enclave, which model ran, and \
         what it was asked (promptHash)."
            .into(),
    );
    let mut unsigned = if root.is_passed() {
        vec![]
    } else {
        placed.members_but(&["signedText", "teeSignature", "teeSignerAddress"])
    };
    unsigned.extend(negotiation.as_ref().map(|_| "/transcript".into()));
    checks.extend(negotiation.into_iter().chain([root]));
    let task = task.and_then(|task| task.typed("").ok());
    Ok(CheckedClaim {
        checks,
        signers: vec![],
        claim: Claim { unsigned, notes, ..describe(&bundle, task.as_ref()) },
    })
}

/// Pointers into a supplied document start with its `name`.
fn check_documents(
    check: CheckName,
    name: &str,
    supplied: &[&Part<'_>],
    root: &Word,
    require_more: impl Fn(&Placed<'_>) -> Result<(), Fault>,
) -> Check {
    if supplied.is_empty() {
        return check.lacking(&format!("Ask for the job's {name}, and supply it with the bundle."));
    }
    let result = supplied.iter().try_for_each(|file| {
        let document = Placed { path: format!("/{name}"), json: &file.json };
        let computed = storage::root_of_copy(file.bytes, &file.json, &[*root]);
        let named = require_unambiguous(&document)
            .and_then(|()| OTHER_DOCUMENT.same(&document.path, &to_0x(root), &to_0x(&computed)));
        named.map_err(|fault| fault.naming(file.name))?;
        require_more(&document)
    });
    check
        .judged(result, &format!("The {name} is the one that the bundle names."))
        .with("Storage root", &to_0x(root))
}

fn check_tee_signature(bundle: &Bundle<'_>) -> Check {
    let named = bundle.tee_signer_address.to_string();
    let check = match recover_packed(&eip191_digest(bundle.signed_text), bundle.tee_signature)
        == Some(bundle.tee_signer_address)
    {
        true => TEE_SIGNATURE.passed(
            "The named signer signed the digests of a request and a response. It did not sign the verdict.",
        ),
        false => TEE_SIGNATURE.failed(Fault::bad_signature(
            "signature.invalid",
            "/teeSignature",
            "the model's response",
            &named,
            bundle.tee_signature,
        )),
    };
    check.with("Signer", &named).with("Signed text", bundle.signed_text)
}

fn check_root(bundle: &Bundle<'_>, json: &Json<'_>, context: &Context<'_>) -> Check {
    let pins_address = context.trust.expected.iter().any(|expected| matches!(expected.key, Key::Address(_)));
    let signer = SigningKey {
        role: "TEE",
        key: Key::Address(bundle.tee_signer_address.0),
        path: "/teeSignerAddress".into(),
    };
    if let (true, Err(fault)) = (pins_address, context.trust.require_expected(&signer)) {
        return ROOT.failed(fault);
    }
    let trusted: Vec<Word> = context.trust.roots.iter().map(|root| root.0).collect();
    if trusted.is_empty() {
        return ROOT.skipped(
            "But the TEE signature does not cover the verdict, and anyone can build such a bundle. Read the root \
             from the job's JobCompleted or JobRejected event on chain, and give it as the root.",
        );
    }
    let computed = storage::root_of_copy(context.source.bytes, json, &trusted);
    let expected = trusted.iter().map(|root| to_0x(root)).collect::<Vec<_>>().join(" or ");
    let is_trusted = OTHER_ROOT.require(trusted.contains(&computed), "", &expected, &to_0x(&computed));
    ROOT.judged(is_trusted, "The bundle has the root that you read from the chain.")
        .with("Storage root, computed here", &to_0x(&computed))
}

fn describe(bundle: &Bundle<'_>, task: Option<&Task>) -> Claim {
    let verdict = &bundle.normalized_verdict;
    let approved = if *verdict.approved { "approved" } else { "rejected" };
    let job = &bundle.job_id;
    let score = &verdict.score;
    let time = &bundle.created_at;
    let facts = Fact::present([
        ("Task", task.and_then(|task| task.title.value())),
        ("Evaluator's summary", verdict.summary.value()),
        ("Model", bundle.model_id.value()),
        ("TEE signer", Some(&bundle.tee_signer_address.to_string())),
        ("Chain id", bundle.chain_id.value()),
        ("Contract", bundle.commerce_contract.value()),
    ]);
    let clause =
        format!("an evaluator {approved} the work for ACL job {job}, with a score of {score}, at {time}");
    Claim { clause, facts, rests_on_root: true, ..Claim::default() }
}
