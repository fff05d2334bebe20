//! Files that complete a proof which is on the page already, or which comes next.

use capsule_messages::{Identified, Job, proof::Standing};
use futures::future::join_all;
use leptos::prelude::*;

use super::keys::{key_text, take_keys};
use crate::{
    browser::files::Brought,
    engine::Build,
    input::Part,
    state::{App, Held},
};

fn taker(app: App) -> Option<Held> {
    let held = app.held.get_value();
    held.filter(|held| held.subject.input.demo.is_none() && held.standing != Standing::Unsure)
}

/// A part that is a proof too, such as a bundle or a receipt, is shown itself unless what is held wants it.
pub async fn are_proofs_wanted(app: App, files: &[Brought], roles: &[Identified]) -> bool {
    let is_proof_too = |role: &Identified| matches!(role, Identified::Part { is_proof_too: true, .. });
    let new = files.iter().zip(roles).filter(|(_, role)| is_proof_too(role)).map(|(file, _)| file);
    let new: Vec<&Brought> = new.collect();
    if new.is_empty() || roles.iter().any(|role| matches!(role, Identified::Proof(_))) {
        return true;
    }
    let Some(held) = taker(app).filter(|held| held.standing == Standing::NeedsParts) else {
        keep_early(app, files, roles);
        return false;
    };
    let shown = [held.subject.input.files.clone(), held.subject.input.supplied_files()].concat();
    let (mut files, buffers): (Vec<_>, _) =
        join_all(shown.iter().chain(new).map(Brought::read)).await.into_iter().unzip();
    let new = files.split_off(shown.len());
    let job = Job::Takes { shown: files, new, is_one_proof: held.is_one_proof };
    app.engines().worker(Build::Full).await.ask(&job, buffers).await
}

/// For the proof that comes next.
fn keep_early(app: App, files: &[Brought], roles: &[Identified]) {
    let kept =
        files.iter().zip(roles).filter(|(_, role)| matches!(role, Identified::Part { is_kept: true, .. }));
    let kept: Vec<Part> = kept.filter_map(|(file, role)| part(file, role)).collect();
    replace_parts(&mut app.early_parts.write_value(), &kept, true);
}

/// Takes files that are keys, or parts of a proof. `false` if they are to be shown themselves.
pub fn serves_held(app: App, files: &[Brought], roles: &[Identified]) -> bool {
    let identified = || files.iter().zip(roles);
    let keys: Vec<(&Brought, &str)> =
        identified().filter_map(|(file, role)| Some((file, key_text(role)?))).collect();
    if keys.len() == files.len() && files.iter().all(|file| !file.is_in_folder) {
        take_keys(app, &keys);
        return true;
    } else if roles.is_empty() || roles.iter().any(|role| matches!(role, Identified::Proof(_))) {
        return false;
    }
    let parts: Vec<Part> = identified().filter_map(|(file, role)| part(file, role)).collect();
    let taker = taker(app);
    let needs_parts = taker.as_ref().is_some_and(|held| held.standing == Standing::NeedsParts);
    if !needs_parts {
        keep_early(app, files, roles);
    }
    let is_waiting = needs_parts && taker.as_ref().is_some_and(|held| !held.is_sound);
    if parts.is_empty() && !is_waiting {
        return false;
    }

    let unused = identified().filter_map(|(file, role)| match role {
        Identified::Unreadable(why) => Some(format!("{} was not used. {why}", file.name)),
        Identified::Keys(_) => {
            Some(format!("{} was not used. A key that arrives with the proof could be a forger's own, so get it from a source you trust.", file.name))
        }
        _ => None,
    });
    let mut notices: Vec<String> = unused.collect();
    match taker {
        Some(held) => {
            replace_parts(&mut held.subject.input.supplied.write_value(), &parts, held.is_one_proof)
        }
        None => {
            notices.extend(
                app.early_parts
                    .read_value()
                    .iter()
                    .map(|part| format!("{} is {}.", part.file.name, part.kind)),
            );
            notices.push("Now add the proof that refers to it.".into());
        }
    }
    app.notice.set(notices.join(" "));
    true
}

/// One proof has one policy, and so on. A set may have many.
fn replace_parts(parts: &mut Vec<Part>, new: &[Part], is_for_one_proof: bool) {
    let replaces = |new: &Part, old: &Part| {
        old.is_replaceable && new.kind == old.kind && (is_for_one_proof || new.file.name == old.file.name)
    };
    parts.retain(|old| !new.iter().any(|new| replaces(new, old)));
    parts.extend(new.iter().cloned());
}

fn part(file: &Brought, role: &Identified) -> Option<Part> {
    let Identified::Part { kind, replaces, .. } = role else { return None };
    Some(Part { kind: kind.clone(), is_replaceable: *replaces, file: file.clone() })
}
