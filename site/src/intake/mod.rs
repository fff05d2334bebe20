//! Decides what the files that come in are for: a proof, a set, a proof's part, or a key.
//!
//! Deliveries are sorted in order, each against what the one before it left on the page.

mod keys;
mod parts;

use std::sync::Arc;

use capsule_messages::{Identified, Job, Refusal, proof::Standing};
use capsule_verifier::{Verdict, internals::is_clutter};
use futures::future::{FutureExt, join_all};
use leptos::prelude::*;

use self::parts::{are_proofs_wanted, serves_held};
use crate::{
    address::Address,
    browser::files::Brought,
    checking::{self, Arrival},
    engine::Build,
    input::{Delivery, Input, Manner, Part, Tinkering},
    state::{App, Held, Shown, Subject},
};

/// More than this is taken as a set, without a first look at each file.
const MOST_TO_IDENTIFY: usize = 32;
const MOST_BYTES_TO_IDENTIFY: f64 = 64e6;

pub fn take(app: App, files: impl Future<Output = Vec<Brought>> + 'static, manner: Manner) {
    let files = async {
        let mut files = files.await;
        files.retain(|file| !is_clutter(&file.name));
        if files.is_empty() {
            files.push(Brought::new("folder", Err(Refusal::EmptyFolder)));
        }
        Arc::new(Input::new(files))
    };
    if app.deliveries.read_value().is_empty() {
        app.held.set_value(held_now(app));
    }
    // Typed text replaces the text before it.
    app.deliveries.write_value().retain(|waiting| waiting.manner == Manner::Dropped);
    app.deliveries.write_value().push_back(Delivery { input: files.boxed_local().shared(), manner });
    app.notice.set(String::new());
    checking::begin(app);
    check_again(app);
}

/// Starts over with what waits, or else with what is shown. So no result is ever from an earlier key.
pub fn check_again(app: App) {
    match app.deliveries.with_value(|waiting| waiting.is_empty()) {
        true => checking::recheck(app),
        false => checking::run(app, sort_waiting(app)),
    }
}

fn held_now(app: App) -> Option<Held> {
    let (standing, is_sound) = match (app.shown.get_untracked(), app.audit.get_untracked()) {
        (Shown::Proof(checked), _) => (checked.proof.standing, checked.proof.outline.verdict.is_sound()),
        (Shown::Audit, Some(audit))
            if audit.overview.causes.items.iter().any(|it| it.verdict == Verdict::Incomplete) =>
        {
            (Standing::NeedsParts, true)
        }
        _ => (Standing::Alone, true),
    };
    let is_one_proof = matches!(*app.shown.read_untracked(), Shown::Proof(_));
    let subject = app.subject.get_value()?;
    Some(Held {
        is_one_proof: is_one_proof && subject.row.is_none(),
        subject,
        standing,
        is_sound,
        tinkering: app.tinkering.get_value(),
    })
}

async fn sort_waiting(app: App) {
    let next = || app.deliveries.with_value(|waiting| Some((waiting.front()?.clone(), waiting.len() == 1)));
    let mut arrival = Arrival::Quiet;
    while let Some((Delivery { input, manner }, is_last)) = next() {
        let subject = Subject { input: input.await, row: None };
        // One proof is the usual case, so it is checked before anything else is asked.
        if let ([file], true) =
            (&subject.input.files[..], is_last && app.early_parts.with_value(Vec::is_empty))
        {
            let checked = checking::check_file(app, &subject, file, None).await;
            if manner == Manner::Typed
                || checked.as_ref().is_none_or(|it| it.proof.standing != Standing::Unsure)
            {
                app.deliveries.write_value().clear();
                app.subject.set_value(Some(subject.clone()));
                give_address(app, &subject.input, manner);
                let Some(checked) = checked else {
                    checking::audit(app, &subject.input).await;
                    return checking::show(app, subject, arrival_of(manner)).await;
                };
                return checking::present(app, Shown::Proof(checked), arrival_of(manner));
            }
        }
        let roles = identify(app, &subject.input.files).await;
        let may_serve =
            manner == Manner::Dropped && are_proofs_wanted(app, &subject.input.files, &roles).await;
        app.deliveries.write_value().pop_front();
        if !may_serve || !serves_held(app, &subject.input.files, &roles) {
            give_address(app, &subject.input, manner);
            hold(app, subject, &roles);
            arrival = arrival_of(manner);
        }
    }
    let Some(Held { subject, tinkering, .. }) = app.held.get_value() else {
        return app.shown.set(Shown::Nothing);
    };
    app.tinkering.set_value(tinkering);
    checking::show(app, subject, arrival).await;
}

fn arrival_of(manner: Manner) -> Arrival {
    match manner {
        Manner::Dropped => Arrival::Focused,
        Manner::PastedInBox => Arrival::InView,
        Manner::Typed => Arrival::Quiet,
    }
}

fn give_address(app: App, input: &Arc<Input>, manner: Manner) {
    let continues_typing = manner == Manner::Typed && app.typed_at.get_value() == Some(Address::current());
    let address = Address::Brought { id: app.keep(input.clone()), row: None };
    if continues_typing {
        address.replace()
    } else {
        address.push()
    }
    app.typed_at.set_value((manner != Manner::Dropped).then_some(address));
}

/// Makes new files the ones to show, with the parts that came before them and that they lack.
fn hold(app: App, subject: Subject, roles: &[Identified]) {
    let proofs: Vec<Standing> = roles
        .iter()
        .filter_map(|role| if let Identified::Proof(it) = role { Some(*it) } else { None })
        .collect();
    let standing = match proofs[..] {
        [] if !roles.is_empty() => Standing::Unsure,
        [only] => only,
        _ => Standing::Alone,
    };
    if standing != Standing::Unsure {
        let mut early = std::mem::take(&mut *app.early_parts.write_value());
        let is_brought = |part: &Part| {
            roles.iter().any(|role| matches!(role, Identified::Part { kind, .. } if *kind == part.kind))
        };
        early.retain(|part| !is_brought(part) && proofs.iter().any(|it| *it != Standing::Alone));
        subject.input.supplied.set_value(early);
    }
    let is_one_proof = proofs.len() == 1;
    app.held.set_value(Some(Held {
        subject,
        standing,
        is_one_proof,
        is_sound: false,
        tinkering: Tinkering::default(),
    }));
}

pub async fn identify(app: App, files: &[Brought]) -> Vec<Identified> {
    if files.len() > MOST_TO_IDENTIFY || files.iter().map(Brought::size).sum::<f64>() > MOST_BYTES_TO_IDENTIFY
    {
        return vec![];
    }
    let (files, buffers) = join_all(files.iter().map(Brought::read_and_remember)).await.into_iter().unzip();
    app.engines().worker(Build::Full).await.ask(&Job::Identify(files), buffers).await
}
