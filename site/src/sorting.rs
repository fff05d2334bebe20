//! Sorts what comes in: proofs, the files that they refer to, keys and links.

use std::sync::Arc;

use capsule_verifier::{
    ExpectedKey, Supplied, Trust, Unreadable, Verdict, Verifier,
    input::{Part, Role, is_clutter, link, split},
    limits,
};
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;

use crate::{
    host::{Host, Incoming},
    proof::Proof,
    reading::{Loaded, Refused, decode, read},
    samples,
    state::{App, KeyFile, Subject},
};

/// More files than this are all taken as proofs, without a first look at each.
const MOST_TO_SORT: usize = 32;
pub const LINKED_NAME: &str = "linked.json";

type Read = (Incoming, Result<Loaded, Refused>);

#[derive(Default)]
struct Sorted {
    proofs: Vec<Read>,
    bundles: Vec<Read>,
    supporting: Vec<Read>,
    keys: Vec<Loaded>,
}

async fn sort(host: &Host, files: Vec<Incoming>) -> Sorted {
    let mut sorted = Sorted::default();
    for file in files {
        let loaded = read(host, file.name(), file.blob()).await;
        match (loaded.as_ref().map_or(Role::Proof, |loaded| Role::of(&loaded.source())), loaded) {
            // A key that came in the sender's folder is part of what they sent, and so confirms nothing.
            (Role::Keys, Ok(loaded)) if !file.in_folder() => sorted.keys.push(loaded),
            (Role::Bundle, loaded) => sorted.bundles.push((file, loaded)),
            (Role::Supporting, loaded) => sorted.supporting.push((file, loaded)),
            (_, loaded) => sorted.proofs.push((file, loaded)),
        }
    }
    sorted
}

/// `previous` is what was shown when the files came.
pub async fn take_files(app: App, mut files: Vec<Incoming>, previous: Subject) {
    files.retain(|file| !is_clutter(&file.name()));
    // Asking for a file's size waits for the disk, so it is not done for thousands at once.
    let bytes = || files.iter().map(|file| file.blob().size()).sum::<f64>();
    if files.is_empty() {
        let why = "it is a folder that holds no file, or that the browser will not list, as for a page opened \
                   from disk. Choose the files themselves, or drop a ZIP";
        return app.show(Subject::Refused(("folder".into(), Unreadable::Inaccessible(why.into()))), vec![]);
    } else if files.len() > MOST_TO_SORT || (files.len() > 1 && bytes() > limits::PROOF_BYTES as f64) {
        return app.show(Subject::Many(files.into()), vec![]);
    }
    let Sorted { mut proofs, mut bundles, mut supporting, keys } = sort(&app.host(), files).await;
    let has_only_keys = proofs.is_empty() && bundles.is_empty() && supporting.is_empty();
    take_keys(app, &keys, !has_only_keys);
    if has_only_keys {
        return app.subject.set(previous);
    }

    let adds_to_previous = proofs.is_empty()
        && match &previous {
            Subject::One(proof) => bundles.is_empty() || lacks_part(&proof.file),
            other => bundles.is_empty() && matches!(other, Subject::Many(_)),
        };
    let completes = adds_to_previous
        || (!bundles.is_empty() && proofs.iter().flat_map(|(_, loaded)| loaded).any(lacks_part));
    (if completes { &mut supporting } else { &mut proofs }).append(&mut bundles);
    let loaded = supporting.iter().flat_map(|(_, loaded)| loaded);
    let mut supplied: Vec<_> =
        loaded.filter_map(|file| Some((file.name.clone(), Supplied::new(&file.source()).ok()?))).collect();
    if adds_to_previous {
        let mut all = app.supplied.get_untracked();
        all.retain(|(name, _)| supplied.iter().all(|(new, _)| new != name));
        all.append(&mut supplied);
        return app.show(previous, all);
    } else if proofs.is_empty() {
        // With nothing to support, each is told what it is.
        (proofs, supplied) = (supporting, vec![]);
    }
    match <[Read; 1]>::try_from(proofs) {
        Ok([(_, Err(refused))]) => app.show(Subject::Refused(refused), vec![]),
        Ok([(_, Ok(loaded))]) if is_link(&loaded.text) => follow(app, loaded.text).await,
        Ok([(_, Ok(loaded))]) if is_one_proof(&loaded) => {
            app.show(Subject::One(Proof::new(loaded, None).into()), supplied)
        }
        Ok([(file, _)]) => app.show(Subject::Many(vec![file].into()), supplied),
        Err(proofs) => {
            app.show(Subject::Many(Arc::new(proofs.into_iter().map(|(file, _)| file).collect())), supplied)
        }
    }
}

/// Only a capsule can take a bundle as its part. Beside any other proof, a bundle is a proof to check.
fn lacks_part(file: &Loaded) -> bool {
    Verifier::capsules_only(Trust::default(), vec![]).verify(&file.source()).verdict == Verdict::Incomplete
}

fn is_link(text: &str) -> bool {
    ["http://", "https://", "file://"].iter().any(|scheme| text.trim_start().starts_with(scheme))
        && link::read(text).is_some()
}

fn is_one_proof(file: &Loaded) -> bool {
    match split(&file.source()).next() {
        Some(Part::Proof(first)) => first.name() == file.name,
        Some(Part::Broken(name, _)) => name == file.name,
        _ => false,
    }
}

fn take_keys(app: App, files: &[Loaded], came_with_proof: bool) {
    let keys = files.iter().flat_map(|file| ExpectedKey::parse_all(&file.text).unwrap_or_default());
    let text = match files {
        [] => return,
        // A JWKS stays as it is, for its key ids.
        [jwks] if jwks.text.trim_start().starts_with('{') => jwks.text.clone(),
        _ => keys.map(|expected| expected.key.to_string()).collect::<Vec<_>>().join(" "),
    };
    let names = files.iter().map(|file| &*file.name).collect::<Vec<_>>().join(", ");
    // Any file may be the sender's, whatever it is called, and must not push out the user's own key.
    if untrack(|| app.expected_keys()).is_ok_and(|keys| !keys.is_empty()) {
        return app
            .notice
            .set(format!("The expected key stays as it was. A key in {names} does not replace it."));
    }
    app.host().set_key(&text);
    app.key_file.set(Some(KeyFile { names, came_with_proof }));
}

/// Opens what an address names: a sample, a published proof, or a proof that it holds.
pub async fn follow(app: App, address: String) {
    let named = |prefix: &str| address.split_once(prefix).map(|(_, name)| name);
    if let Some((proof, supplied)) = named("#sample=").and_then(samples::named) {
        return app.show(Subject::One(proof.into()), supplied);
    }
    let published = named("#published=").filter(|id| id.bytes().all(|digit| digit.is_ascii_hexdigit()));
    let held = link::read(&address).filter(|_| published.is_none());
    if published.is_none() && held.is_none() {
        return;
    }
    let loaded = match (published, held) {
        (Some(id), _) => {
            let name = format!("{id}.json");
            let blob = JsFuture::from(app.host().site_file(&format!("proofs/{name}"))).await;
            match blob.and_then(JsCast::dyn_into) {
                Ok(blob) => read(&app.host(), name, blob).await,
                Err(_) => Err((
                    name,
                    Unreadable::Inaccessible("this site does not have it, or you are offline".into()),
                )),
            }
        }
        (_, Some(Ok(bytes))) => decode(&app.host(), LINKED_NAME.into(), &bytes[..].into()).await,
        (_, held) => Err((LINKED_NAME.into(), held.and_then(Result::err).unwrap_or(Unreadable::BadLink))),
    };
    app.show(
        loaded.map_or_else(Subject::Refused, |file| Subject::One(Proof::new(file, None).into())),
        vec![],
    );
}
