//! A browser compiles code when it first runs, so the engines are loaded and run while the user does nothing.

use std::{sync::Arc, time::Duration};

use capsule_messages::{Job, proof::Checked};
use leptos::prelude::*;

use crate::{
    browser::{dom, site},
    engine::Build,
    input::Input,
    samples,
    state::{App, CheckedProof, Shown, Subject},
};

const ROUNDS: usize = 30;
const IDLE_POLL: Duration = Duration::from_millis(100);

pub async fn warm_up(app: App) {
    let Some(sample) = samples::named("allowed") else { return };
    if app.engines().readiest() == Build::Small {
        warm(app, Build::Small, &sample).await;
    }
    while !is_idle(app) {
        dom::sleep(IDLE_POLL).await;
    }
    warm(app, Build::Full, &sample).await;
    let _ = document().body().map(|body| body.set_attribute("data-warm", ""));
    site::keep_for_offline_use().await;
}

fn is_idle(app: App) -> bool {
    !matches!(*app.shown.read_untracked(), Shown::Working) && !app.is_stale.get_untracked()
}

async fn warm(app: App, build: Build, sample: &Arc<Input>) {
    if app.engines().load(build).await.is_none() {
        return;
    }
    for _ in 0..ROUNDS {
        let (file, bytes) = sample.files[0].read_and_remember().await;
        let worker = app.engines().worker(build).await;
        if !is_idle(app) {
            return;
        }
        let checked = worker.ask(&Job::Warm(file), vec![bytes]).await;
        if let (Checked::Proof(proof), true) = (checked, app.rehearsal.with_untracked(Option::is_none)) {
            let subject = Subject { input: sample.clone(), row: None };
            app.rehearsal.set(Some(Arc::new(CheckedProof { proof: *proof, subject, build })));
        }
    }
}
