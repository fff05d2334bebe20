//! One worker that runs the engine. It answers jobs in the order in which they come.

use std::{cell::RefCell, collections::VecDeque, future::pending, rc::Rc};

use capsule_messages::Job;
use futures::channel::oneshot;
use gloo_events::EventListener;
use js_sys::{Array, Date, Uint8Array};
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;
use web_sys::MessageEvent;

use crate::browser::dom::give_up;

const STOPPED: &str = "The worker that checks proofs stopped or is blocked, so there is no verdict. Reload the page, or use another browser.";
/// A job that takes longer is not waited for when the user has moved on.
const PATIENCE_MILLIS: f64 = 200.0;

/// A build of the engine, ready to start.
#[derive(Clone)]
pub struct Program {
    pub script_url: String,
    pub module: JsValue,
}

struct Waiting {
    /// `None` for a job that is always short.
    since: Option<f64>,
    reply: oneshot::Sender<Uint8Array>,
}

/// Dropping it stops it.
pub struct Worker {
    worker: web_sys::Worker,
    waiting: Rc<RefCell<VecDeque<Waiting>>>,
    _listeners: [EventListener; 2],
}

impl Worker {
    /// `progress` hears how many more proofs are checked, and how many more are found.
    pub fn start(program: &Program, progress: impl Fn(usize, usize) + 'static) -> Self {
        let worker =
            web_sys::Worker::new(&program.script_url).inspect_err(|_| give_up(STOPPED)).unwrap_throw();
        let waiting = Rc::new(RefCell::new(VecDeque::<Waiting>::new()));
        let answered = waiting.clone();
        let on_message = EventListener::new(&worker, "message", move |event| {
            match event.unchecked_ref::<MessageEvent>().data().dyn_into::<Array>() {
                Ok(counts) => {
                    let count = |index| counts.get(index).as_f64().unwrap_or_default() as usize;
                    progress(count(0), count(1));
                }
                Err(reply) => {
                    drop(answered.borrow_mut().pop_front().map(|it| it.reply.send(reply.unchecked_into())))
                }
            }
        });
        let on_error = EventListener::new(&worker, "error", |_| give_up(STOPPED));
        worker.post_message(&program.module).unwrap_or_else(|_| give_up(STOPPED));
        Self { worker, waiting, _listeners: [on_message, on_error] }
    }

    /// The buffers are handed over, and are empty afterwards. If the worker stops, no reply ever comes.
    pub fn send(&self, job: &Job, buffers: Vec<Uint8Array>) -> impl Future<Output = Uint8Array> + use<> {
        let since = (!matches!(job, Job::Warm(_) | Job::Prepare(_) | Job::Issue(_))).then(Date::now);
        let job = Uint8Array::from(&postcard::to_vec(job).unwrap_or_default()[..]);
        let message: Array = [job].iter().chain(&buffers).collect();
        let handed_over: Array = buffers.iter().map(Uint8Array::buffer).collect();
        let (reply, replied) = oneshot::channel();
        self.waiting.borrow_mut().push_back(Waiting { since, reply });
        self.worker.post_message_with_transfer(&message, &handed_over).unwrap_or_else(|_| give_up(STOPPED));
        async move {
            match replied.await {
                Ok(reply) => reply,
                Err(oneshot::Canceled) => pending().await,
            }
        }
    }

    /// The same, for a reply that is encoded.
    pub async fn ask<T: DeserializeOwned>(&self, job: &Job, buffers: Vec<Uint8Array>) -> T {
        match postcard::from_bytes(&self.send(job, buffers).await.to_vec()) {
            Ok(reply) => reply,
            Err(_) => {
                give_up(STOPPED);
                pending().await
            }
        }
    }

    pub fn is_held_up(&self) -> bool {
        let oldest = self.waiting.borrow().front().and_then(|waiting| waiting.since);
        oldest.is_some_and(|since| Date::now() - since > PATIENCE_MILLIS)
    }

    pub fn stop(&self) {
        self.worker.terminate();
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
    }
}
