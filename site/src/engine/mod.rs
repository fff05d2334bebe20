//! The two builds of the engine, each loaded once and each with one lasting worker.

pub mod pool;
mod worker;

use std::{cell::RefCell, future::pending, rc::Rc};

use futures::future::{FutureExt, LocalBoxFuture, Shared};
use gloo_net::http::Request;
use js_sys::{Array, WebAssembly};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, BlobPropertyBag, Element, Response, Url};
pub use worker::{Program, Worker};

use crate::browser::dom::{find, give_up};

const NOT_LOADED: &str =
    "Part of the verifier could not be loaded, so this cannot be checked. Reload the page.";

#[derive(Clone, Copy, PartialEq)]
pub enum Build {
    /// It takes one capsule in UTF-8. The single file lacks it.
    Small,
    Full,
}

type Loading = Shared<LocalBoxFuture<'static, Option<Program>>>;

#[derive(Default)]
struct Slot {
    loading: Option<Loading>,
    worker: Option<Rc<Worker>>,
}

#[derive(Default)]
pub struct Engines(RefCell<[Slot; 2]>);

impl Build {
    /// The element that holds the worker's script, and the module's address.
    fn source(self) -> Option<Element> {
        find(if self == Self::Small { "small-engine" } else { "full-engine" })
    }

    async fn load(self) -> Option<Program> {
        let source = self.source()?;
        let response = Request::get(&source.get_attribute("data-module")?).send().await.ok()?;
        // Streaming would need the right content type, which some hosts do not send.
        let bytes = JsFuture::from(Response::from(response).array_buffer().ok()?).await.ok()?;
        let module = JsFuture::from(WebAssembly::compile(&bytes)).await.ok()?;
        let options = BlobPropertyBag::new();
        options.set_type("text/javascript");
        let script = Blob::new_with_str_sequence_and_options(
            &Array::of1(&JsValue::from(source.text_content()?)),
            &options,
        )
        .ok()?;
        Some(Program { script_url: Url::create_object_url_with_blob(&script).ok()?, module })
    }
}

impl Engines {
    /// The build that can start on a file soonest.
    pub fn readiest(&self) -> Build {
        let is_full_running = self.0.borrow()[Build::Full as usize].worker.is_some();
        if is_full_running || Build::Small.source().is_none() { Build::Full } else { Build::Small }
    }

    /// After a failure, the next call tries again.
    pub async fn load(&self, build: Build) -> Option<Program> {
        let loading = self.0.borrow_mut()[build as usize]
            .loading
            .get_or_insert_with(|| build.load().boxed_local().shared())
            .clone();
        let program = loading.await;
        self.0.borrow_mut()[build as usize].loading.take_if(|_| program.is_none());
        program
    }

    pub async fn program(&self, build: Build) -> Program {
        let Some(program) = self.load(build).await else {
            give_up(NOT_LOADED);
            return pending().await;
        };
        program
    }

    pub async fn worker(&self, build: Build) -> Rc<Worker> {
        let program = self.program(build).await;
        self.0.borrow_mut()[build as usize]
            .worker
            .get_or_insert_with(|| Rc::new(Worker::start(&program, |_, _| ())))
            .clone()
    }

    /// Stops any worker that is still busy with what the user has left behind. `true` if there was one.
    pub fn stop_held_up(&self) -> bool {
        let mut slots = self.0.borrow_mut();
        let held_up = slots.iter_mut().filter_map(|slot| slot.worker.take_if(|worker| worker.is_held_up()));
        held_up.map(|worker| worker.stop()).count() > 0
    }
}
