//! ACL job evidence: an attestation bundle, with its task, deliverable and negotiation transcript.

mod storage;
mod transcript;
#[cfg(test)]
mod vectors;
mod verdict;

use super::{
    Context, Format, Outcome,
    receipts::{MALFORMED, Placed, findings},
};
use crate::{
    Key, Supplied, Unreadable,
    check::{Check, Fact, Fault, Kind, Rule, require_exact_integers},
    crypto::ethereum::{Word, eip191_digest, from_0x, recover_packed, to_0x},
    json::Json,
    report::Findings,
    trust::{SIGNER, SigningKey},
};

pub(crate) const FORMAT: &str = "acl.attestation_bundle";

const TASK: Kind = Kind { id: "task_root", title: "Task" };
const DELIVERABLE: Kind = Kind { id: "deliverable_root", title: "Deliverable" };
const TEE_SIGNATURE: Kind = Kind { id: "tee_signature", title: "TEE signature" };
/// For ACL, the root is the trust.
const ROOT: Kind = Kind { id: SIGNER.id, title: "Root on chain" };

const OTHER_DOCUMENT: Rule = Rule(
    "acl.root_mismatch",
    "A document is not the one that this job's bundle names: it was changed, or is another job's.",
);
const OTHER_ROOT: Rule = Rule(
    "acl.unexpected_root",
    "This is not the bundle whose root you gave: it was changed, or is another job's.",
);

pub(super) struct Acl;

impl Format for Acl {
    fn document(&self, json: &Json<'_>, context: &Context<'_>) -> Option<Outcome> {
        json.get("teeSignature")?;
        Some(match json.at("/version").as_u64() {
            Some(version @ 2..) => Err(Unreadable::NewerVersion(format!("ACL bundle {version}"))),
            _ => Ok(findings(FORMAT, || check(&Placed::alone(json), context))),
        })
    }

    fn supporting(&self, json: &Json<'_>) -> Option<&'static str> {
        let kinds = [
            (is_task(json), "an ACL job's task"),
            (is_deliverable(json), "an ACL job's deliverable"),
            (transcript::is_transcript(json), "an ACL job's negotiation transcript"),
            (verdict::is_response(json), "a model's response body"),
        ];
        kinds.into_iter().find_map(|(is_of_kind, name)| is_of_kind.then_some(name))
    }
}

fn is_task(json: &Json<'_>) -> bool {
    json.get("acceptanceCriteria").is_some()
}

fn is_deliverable(json: &Json<'_>) -> bool {
    json.get("contentType").is_some() && json.get("taskSpecRoot").is_some()
}

fn require_unambiguous(document: &Placed<'_>) -> Result<(), Fault> {
    document.require_unique_members()?;
    require_exact_integers(MALFORMED, document.json).map_err(|fault| fault.under(&document.path))
}

fn check(bundle: &Placed<'_>, context: &Context<'_>) -> Result<Findings, Fault> {
    require_unambiguous(bundle)?;
    bundle.require(bundle.json.at("/version").as_u64() == Some(1), "/version", "1")?;
    let root = |pointer| bundle.read(pointer, "a storage root", |it| from_0x::<32>(it.as_str()?));
    let (task_root, deliverable_root) = (root("/taskSpecRoot")?, root("/deliverableRoot")?);
    let tee_signer = bundle.read("/teeSignerAddress", "an address", |it| from_0x::<20>(it.as_str()?))?;
    let tasks = context.supplied(is_task, |task| storage::root(&task.canonical_bytes()) == task_root);
    let deliverables =
        context.supplied(is_deliverable, |it| storage::root(&it.canonical_bytes()) == deliverable_root);

    let task = check_documents(TASK, "task", &tasks, &task_root, &|_| Ok(()));
    let deliverable =
        check_documents(DELIVERABLE, "deliverable", &deliverables, &deliverable_root, &|deliverable| {
            let found = deliverable.text("/taskSpecRoot")?.to_ascii_lowercase();
            OTHER_DOCUMENT.same("/deliverable/taskSpecRoot", &to_0x(&task_root), &found)?;
            OTHER_DOCUMENT.same("/deliverable/jobId", bundle.text("/jobId")?, deliverable.text("/jobId")?)
        });
    let mut notes = vec![];
    let mut checks =
        vec![task, deliverable, check_tee_signature(bundle, tee_signer)?, verdict::check_derived(bundle)?];
    checks.extend(verdict::check_response(bundle, context, &mut notes)?);
    let (task, deliverable) = (tasks.first().map(|task| &task.json), deliverables.first().map(|it| &it.json));
    let negotiation = transcript::check(bundle, task, deliverable, context, &mut notes);
    let root = check_root(bundle, tee_signer, context);
    notes.push(
        "Not shown offline: that the job was funded or paid, that the signer is an enclave, which model ran, and \
         what it was asked (promptHash)."
            .into(),
    );
    let mut unsigned = if root.is_passed() {
        vec![]
    } else {
        bundle.members_but(&["signedText", "teeSignature", "teeSignerAddress"])
    };
    unsigned.extend(negotiation.as_ref().map(|_| "/transcript".into()));
    checks.extend(negotiation.into_iter().chain([root]));
    Ok(Findings { checks, unsigned, notes, ..describe(bundle, task) })
}

/// Pointers into a supplied document start with its `name`.
fn check_documents(
    kind: Kind,
    name: &str,
    supplied: &[&Supplied],
    root: &Word,
    require_more: &dyn Fn(&Placed<'_>) -> Result<(), Fault>,
) -> Check {
    if supplied.is_empty() {
        return kind.skipped(&format!("Ask for the job's {name}, and supply it with the bundle."));
    }
    let result = supplied.iter().try_for_each(|file| {
        let document = Placed { path: format!("/{name}"), json: &file.json };
        require_unambiguous(&document)?;
        OTHER_DOCUMENT.same(
            &document.path,
            &to_0x(root),
            &to_0x(&storage::root_of_copy(&file.bytes, &file.json, root)),
        )?;
        require_more(&document)
    });
    kind.judged(result, &format!("The {name} is the one that the bundle names."))
        .with("Storage root", &to_0x(root))
}

fn check_tee_signature(bundle: &Placed<'_>, named: [u8; 20]) -> Result<Check, Fault> {
    let (text, signature) = (bundle.text("/signedText")?, bundle.text("/teeSignature")?);
    let check = match recover_packed(&eip191_digest(text), signature) == Some(named) {
        true => TEE_SIGNATURE.passed(
            "The named signer signed the digests of a request and a response. It did not sign the verdict.",
        ),
        false => TEE_SIGNATURE.failed(Fault::bad_signature(
            "signature.invalid",
            "/teeSignature",
            "the model's response",
            &to_0x(&named),
            signature,
        )),
    };
    Ok(check.with("Signer", &to_0x(&named)).with("Signed text", text))
}

fn check_root(bundle: &Placed<'_>, tee_signer: [u8; 20], context: &Context<'_>) -> Check {
    let pins_address = context.trust.expected.iter().any(|expected| matches!(expected.key, Key::Address(_)));
    let signer = SigningKey { role: "TEE", key: Key::Address(tee_signer), path: "/teeSignerAddress".into() };
    if let (true, Err(fault)) = (pins_address, context.trust.require_expected(&signer)) {
        return ROOT.failed(fault);
    }
    let Some(trusted) = context.trust.root.map(|root| root.0) else {
        return ROOT.skipped(
            "But the TEE signature does not cover the verdict, and anyone can build such a bundle. Read the root \
             from the job's JobCompleted or JobRejected event on chain, and give it as the root.",
        );
    };
    let computed = to_0x(&storage::root_of_copy(context.source.bytes, bundle.json, &trusted));
    ROOT.judged(
        OTHER_ROOT.same("", &to_0x(&trusted), &computed),
        "The bundle has the root that you read from the chain.",
    )
    .with("Storage root, computed here", &computed)
}

fn describe(bundle: &Placed<'_>, task: Option<&Json<'_>>) -> Findings {
    let approved = if *bundle.json.at("/normalizedVerdict/approved") == Json::Bool(true) {
        "approved"
    } else {
        "rejected"
    };
    let [job, score, time] =
        ["/jobId", "/normalizedVerdict/score", "/createdAt"].map(|pointer| bundle.shown(pointer));
    let table = [
        ("Evaluator's summary", "/normalizedVerdict/summary"),
        ("Model", "/modelId"),
        ("TEE signer", "/teeSignerAddress"),
        ("Chain id", "/chainId"),
        ("Contract", "/commerceContract"),
    ];
    Findings {
        claim: Some(format!(
            "an evaluator {approved} the work for ACL job {job}, with a score of {score}, at {time}"
        )),
        facts: [
            Fact::pick(task.unwrap_or(&Json::Null), &[("Task", "/title")]),
            Fact::pick(bundle.json, &table),
        ]
        .concat(),
        ..Findings::default()
    }
}
