//! The verification page. It gathers input and draws reports; every rule is in `capsule-verifier`.

mod batch;
mod extras;
mod host;
mod intake;
mod kept;
mod proof;
mod reading;
mod samples;
mod sorting;
mod state;
mod views;

use leptos::mount::mount_to;
use wasm_bindgen::prelude::*;

use crate::{host::Host, state::App};

/// Takes over the static page. `js/boot.js` calls it once.
#[wasm_bindgen]
pub fn start(host: Host) {
    mount_to(host.element("app"), move || {
        let app = App::new(host);
        mount_to(app.host().element("trust"), move || views::under_key(app)).forget();
        intake::listen(app);
        spawn(async move {
            extras::load(app).await;
        });
        views::page(app)
    })
    .forget();
}

type Task = std::pin::Pin<Box<dyn Future<Output = ()>>>;

/// Boxed, so that the executor is compiled once.
fn spawn(task: impl Future<Output = ()> + 'static) {
    wasm_bindgen_futures::spawn_local(Box::pin(task) as Task);
}
