//! Has the engine check what is to be shown. One job runs at a time, and a new one stops the old.

use std::sync::Arc;

use capsule_messages::{
    Job, Trusted,
    proof::{Checked, Edit},
    set::Overview,
};
use capsule_verifier::{ExpectedKey, KnownSigners};
use futures::future::{AbortHandle, Abortable, FutureExt, LocalBoxFuture};
use leptos::prelude::*;
use wasm_bindgen_futures::spawn_local;

use crate::{
    address::Address,
    browser::{dom, files::Brought, site},
    engine::{
        Build,
        pool::{Pool, prepare},
    },
    input::{Demo, Input, Tinkering},
    published, samples,
    state::{App, CheckedProof, FinishedAudit, Progress, Shown, Subject},
};

const FORGOTTEN: &str = "The page keeps no file once it is closed or reloaded. Choose yours again.";

/// How a new result gets the user's attention.
#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    Focused,
    /// The focus stays in the box that the user has pasted into.
    InView,
    Quiet,
}

pub fn run(app: App, job: impl Future<Output = ()> + 'static) {
    let (handle, registration) = AbortHandle::new_pair();
    if let Some(earlier) = app.running.write_value().replace(handle) {
        earlier.abort();
    }
    if app.engines().stop_held_up() {
        app.audit.set(None);
    }
    let job: LocalBoxFuture<'static, ()> = Box::pin(job);
    spawn_local(Abortable::new(job, registration).map(drop));
}

/// Clears what is shown, so that an earlier verdict cannot pass for the next one's.
pub fn begin(app: App) {
    app.subject.set_value(None);
    app.tinkering.set_value(Tinkering::default());
    app.progress.set(Progress::default());
    app.is_stale.set(false);
    app.announcement.set(String::new());
    app.shown.set(Shown::Working);
}

pub fn go_to(app: App, address: &Address) {
    address.push();
    follow_address(app);
}

/// Opens a row of the audit that is shown, or with `None` its overview.
pub fn go_to_row(app: App, row: Option<usize>) {
    let id = match (Address::current(), app.subject.get_value()) {
        (Address::Brought { id, .. }, _) => id,
        (_, Some(subject)) => app.keep(subject.input),
        (_, None) => return,
    };
    go_to(app, &Address::Brought { id, row });
}

pub fn cancel(app: App) {
    go_to(app, &Address::Landing);
    app.announcement.set("Cancelled.".into());
}

/// Shows what the address names.
pub fn follow_address(app: App) {
    let left_row = app.subject.get_value().and_then(|subject| subject.row);
    app.deliveries.write_value().clear();
    app.notice.set(String::new());
    begin(app);
    run(app, async move {
        match subject_at(app, Address::current()).await {
            Some(subject @ Subject { row: None, .. }) if left_row.is_some() => {
                show(app, subject, Arrival::Quiet).await;
                dom::focus_soon(format!("row-{}", left_row.unwrap_or_default()));
            }
            Some(subject) => show(app, subject, Arrival::Focused).await,
            None => app.shown.set(Shown::Nothing),
        }
    });
}

async fn subject_at(app: App, address: Address) -> Option<Subject> {
    let input = match address {
        Address::Landing => return None,
        Address::Brought { id, row } => {
            let input = app.brought.read_value().get(&id).cloned();
            if input.is_none() {
                Address::Landing.replace();
                app.notice.set(FORGOTTEN.into());
            }
            return Some(Subject { input: input?, row });
        }
        Address::Sample(name) => samples::named(&name)?,
        Address::Link(whole) => Input::linked(Brought::of_bytes("link", whole.as_bytes()), None),
        Address::Published(id) if id == published::ALL => published::all(app).await?,
        Address::Published(id) => published::one(app, &id).await,
    };
    Some(Subject { input, row: None })
}

/// For when something that the result depends on has changed.
pub fn recheck(app: App) {
    if let Some(subject) = app.subject.get_value() {
        app.is_stale.set(true);
        run(app, show(app, subject, Arrival::Quiet));
    }
}

pub fn change_edits(app: App, change: impl FnOnce(&mut Vec<Edit>)) {
    change(&mut app.tinkering.write_value().edits);
    recheck(app);
}

pub async fn show(app: App, subject: Subject, arrival: Arrival) {
    app.subject.set_value(Some(subject.clone()));
    let shown = check(app, subject).await;
    present(app, shown, arrival);
}

pub fn present(app: App, shown: Shown, arrival: Arrival) {
    let words = match (&shown, app.audit.get_untracked()) {
        (Shown::Proof(checked), _) => {
            let outline = &checked.proof.outline;
            let labels = outline.labels.iter().map(|(_, label)| format!("{label}."));
            [format!("{}.", outline.verdict.title())]
                .into_iter()
                .chain(labels)
                .chain(outline.lines.clone())
                .collect()
        }
        (Shown::Audit, Some(audit)) => {
            vec![format!("{}.", audit.overview.headline), audit.overview.reason.clone()]
        }
        _ => vec![],
    };
    app.announcement.set(words.join(" "));
    app.is_stale.set(false);
    app.shown.set(shown);
    if arrival != Arrival::Quiet {
        dom::reveal_verdict(arrival == Arrival::Focused);
    }
}

async fn check(app: App, subject: Subject) -> Shown {
    let is_known_set =
        app.audit.read_untracked().as_ref().is_some_and(|audit| Arc::ptr_eq(&audit.input, &subject.input));
    if let ([file], None, false) =
        (&subject.input.files[..], subject.row, is_known_set || subject.input.stated_total.is_some())
        && let Some(checked) = check_file(app, &subject, file, None).await
    {
        return Shown::Proof(checked);
    }
    let audit = audit(app, &subject.input).await;
    // Files that come to one proof, with its parts, get that proof's result.
    let row = subject.row.or(audit.overview.is_one_proof.then_some(0));
    let file = row.and_then(|row| subject.input.files.get(*audit.overview.sources.get(row)?));
    match file {
        Some(file) => check_file(app, &subject, file, row).await.map_or(Shown::Audit, Shown::Proof),
        None => Shown::Audit,
    }
}

/// `None` if the file holds several proofs.
pub async fn check_file(
    app: App,
    subject: &Subject,
    file: &Brought,
    row: Option<usize>,
) -> Option<Arc<CheckedProof>> {
    let engines = app.engines();
    let supplied = subject.input.supplied_files();
    let mut build = if supplied.is_empty() { engines.readiest() } else { Build::Full };
    loop {
        let worker = engines.worker(build).await;
        let (file, bytes) = file.read_and_remember().await;
        prepare(&worker, &trusted(app, subject.input.demo.as_ref()).await, &supplied).await;
        let edits = app.tinkering.read_value().edits.clone();
        match worker.ask(&Job::Check { file, row, edits }, vec![bytes]).await {
            Checked::Proof(proof) => {
                return Some(Arc::new(CheckedProof { proof: *proof, subject: subject.clone(), build }));
            }
            Checked::Set => return None,
            Checked::NeedsFullBuild => build = Build::Full,
        }
    }
}

/// The audit that the worker holds is used again, unless something has changed.
pub async fn audit(app: App, input: &Arc<Input>) -> Arc<FinishedAudit> {
    let trusted = trusted(app, input.demo.as_ref()).await;
    let supplied = input.supplied_files();
    let head = app.head_text.get_untracked();
    let is_current = |audit: &Arc<FinishedAudit>| {
        Arc::ptr_eq(&audit.input, input)
            && audit.trusted == trusted
            && audit.supplied == supplied
            && audit.head == head
    };
    if let Some(audit) = app.audit.get_untracked().filter(is_current) {
        return audit;
    }
    app.audit.set(None);
    app.shown.set(Shown::Working);
    app.progress.set(Progress { checked: 0, found: input.files.len(), is_fetching: false });
    app.announcement.set("Checking the proofs.".into());
    let program = app.engines().program(Build::Full).await;
    let gatherer = app.engines().worker(Build::Full).await;
    let add = move |checked, found| {
        app.progress
            .update(|it| *it = Progress { checked: it.checked + checked, found: it.found + found, ..*it })
    };
    Pool { program: &program, gatherer: &gatherer, trusted: &trusted, supplied: &supplied }
        .examine(&input.files, add)
        .await;
    let finish = Job::Finish { head: head.clone(), stated_total: input.stated_total.clone() };
    let overview: Overview = gatherer.ask(&finish, vec![]).await;
    let audit = Arc::new(FinishedAudit { overview, input: input.clone(), trusted, head, supplied });
    app.audit.set(Some(audit.clone()));
    audit
}

async fn trusted(app: App, demo: Option<&Demo>) -> Trusted {
    if let Some(demo) = demo {
        let mut known = KnownSigners::default();
        let keys = ExpectedKey::parse_all(&demo.key).unwrap_or_default();
        keys.iter().for_each(|expected| drop(known.add(demo.signer, expected.key)));
        return Trusted {
            keys: demo.key.clone(),
            roots: demo.root.into(),
            known: known.to_json(),
            expected: app.expected_text.get_untracked(),
            site: None,
        };
    }
    let listed = app.site.get_value().signers.await.content().map(KnownSigners::to_json);
    let site = site::host().zip(listed);
    let known = untrack(|| app.signers.usable()).to_json();
    Trusted {
        keys: app.key_text.get_untracked(),
        roots: app.root_text.get_untracked(),
        expected: app.expected_text.get_untracked(),
        known,
        site,
    }
}
