//! Takes input from the host. One capsule is shown at once; all else waits for the extras.

use capsule_verifier::{Trust, Verifier};
use js_sys::{Array, Promise};
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;

use crate::{
    Task, extras,
    host::Incoming,
    proof::Proof,
    reading::read,
    state::{App, Subject},
};

pub fn listen(app: App) {
    // The host waits for each task before it hands over the next input, so a slow read cannot replace a later one.
    let task = |start: fn(App, JsValue) -> Task| {
        let run = move |value| {
            future_to_promise(async move {
                start(app, value).await;
                Ok(JsValue::UNDEFINED)
            })
        };
        Closure::<dyn Fn(JsValue) -> Promise>::new(run).into_js_value()
    };
    let callback = |handle: fn(App, JsValue)| {
        Closure::<dyn Fn(JsValue)>::new(move |value| handle(app, value)).into_js_value()
    };
    app.host().listen(
        &task(|app, files| {
            Box::pin(take_files(app, Array::from(&files).iter().map(JsCast::unchecked_into).collect()))
        }),
        &task(|app, address| Box::pin(follow(app, address.as_string().unwrap_or_default()))),
        &callback(|app, text| {
            app.key_text.set(text.as_string().unwrap_or_default());
            app.key_file.set(None);
        }),
        &callback(|app, _| app.reload_signers()),
    );
}

async fn take_files(app: App, files: Vec<Incoming>) {
    let previous = app.subject.get_untracked();
    app.begin();
    if let (None, [file]) = (app.extras.get_untracked(), &files[..])
        && let Ok(loaded) = read(&app.host(), file.name(), file.blob()).await
        && let report = Verifier::capsules_only(Trust::default(), vec![]).verify(&loaded.source())
        && report.format.is_some_and(|format| format.contains("capsule"))
    {
        return app.show(Subject::One(Proof::new(loaded, None).into()), vec![]);
    }
    match extras::load(app).await {
        Some(extras) => (extras.take_files)(app, files, previous).await,
        None => app.subject.set(Subject::Nothing),
    }
}

async fn follow(app: App, address: String) {
    if ["#sample=", "#published=", "proof=", "capsule="].iter().any(|name| address.contains(name)) {
        app.begin();
        if let Some(extras) = extras::load(app).await {
            (extras.follow)(app, address).await;
        }
        if matches!(app.subject.get_untracked(), Subject::Reading) {
            app.subject.set(Subject::Nothing);
        }
    }
}
